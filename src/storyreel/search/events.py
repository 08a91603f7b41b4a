"""Finds the event that a shot is the replay or the aftermath of.

Those look most like the event's name: a celebration says "goal" more clearly than the goal does. But a camera stays on
what is happening, and cuts to briefer shots once it is over. So the event ends the longest matching take before them.
"""

from storyreel.core.records import Shot
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import Evidence, Finder

LOOK_BACK_SECONDS, EVENT_SECONDS = 8.0, 4.0


def start_of_event(reader: Reader, finder: Finder, hit: Evidence) -> float | None:
    """Nothing if the hit's own shot is the longest."""
    *earlier, own = reader.parts_during(Shot, hit.video, hit.time - LOOK_BACK_SECONDS, hit.time + 1e-6).values()
    for take in sorted(earlier, key=length_of, reverse=True):
        start = take.end - EVENT_SECONDS
        if length_of(take) > max(length_of(own), EVENT_SECONDS):
            ending = finder.best_during(hit.video, start, take.end)
            if ending and ending.strength > 0:
                return start
    return None


def length_of(shot: Shot) -> float:
    return shot.end - shot.start
