"""Weighs each hit of one video with the others at its time."""

from typing import NamedTuple

from storyreel.search.keywords import Keywords
from storyreel.tracks.evidence import NEAR_MATCH, Evidence, Signal, fuse

LONG_HIT_SECONDS = 20.0
# Words in separate texts may have nothing to do with each other.
APART_COST = 0.75


class Fused(NamedTuple):
    """A hit, the others at that time, and its strength with their support."""

    strength: float
    hit: Evidence
    support: list[Evidence]


def fuse_video(hits: list[Evidence], keywords: Keywords | None) -> list[Fused]:
    """A title's match lifts every moment of its video a little, and makes a result of the best one alone."""
    hits = sorted(hits, key=lambda hit: -hit.strength)
    about = next((hit for hit in hits if not hit.signal.is_timed), None)
    timed = [hit for hit in hits if hit.signal.is_timed]
    near_matches = [hit for hit in (*timed, about) if hit and hit.strength > NEAR_MATCH]
    worded = [hit for hit in hits if hit.words]
    fused = [
        with_support(with_shared_words(hit, worded, keywords) if hit.words and keywords else hit, near_matches)
        for hit in timed
    ]
    if about and not (timed and timed[0].strength > 0):
        fused.append(Fused(about.strength, about, []))
    elif about and about.strength > timed[0].strength:
        fused[0] = fused[0]._replace(strength=fuse([about.strength, timed[0].strength]))
    return fused


def with_support(hit: Evidence, near_matches: list[Evidence]) -> Fused:
    best_by_signal: dict[Signal, Evidence] = {}
    for other in near_matches:
        if other.signal is not hit.signal and meet(hit, other):
            best_by_signal.setdefault(other.signal, other)
    if not best_by_signal:
        return Fused(hit.strength, hit, [])
    strength = fuse([hit.strength, *(min(other.strength, hit.strength) for other in best_by_signal.values())])
    support = [other for other in best_by_signal.values() if other.strength > 0 or hit.strength <= 0 < strength]
    # Where one picture or caption stays for long, the words say better where to look.
    spoken = (other for other in support if other.signal.is_spoken and not is_brief(hit))
    return Fused(strength, next(spoken, hit), [hit, *support])


def with_shared_words(hit: Evidence, worded: list[Evidence], keywords: Keywords) -> Evidence:
    """A name on screen and the rest of the query in the speech are one match. The hit with most of it stands for it."""
    others = [other for other in worded if other.words - hit.words and meet(hit, other)]
    if not others or any(len(other.words) > len(hit.words) for other in others if other.signal.is_timed):
        return hit
    strength = keywords.strength_of(hit.words.union(*(other.words for other in others)), hit.language) - APART_COST
    why = tuple(each.why_words for each in (hit, *others))
    return hit._replace(strength=strength, why=why) if strength > max(hit.strength, 0) else hit


def is_brief(hit: Evidence) -> bool:
    return hit.end - hit.start <= LONG_HIT_SECONDS


def meet(one: Evidence, other: Evidence) -> bool:
    return other.start < one.end and one.start < other.end
