"""Links for a 30-moment summary on made-up videos, and the time to fit the models: links_speed.py FOLDER [VIDEOS]"""

import sys
from pathlib import Path

import faiss
import numpy as np
from common import medians, seconds
from planting import SEGMENT_SECONDS, created, plant_on_topics

from storyreel.core.records import Anchor
from storyreel.workflows.ask import answering, approach_for
from storyreel.workflows.upkeep import update_derived

VIDEOS, SEGMENTS = int(sys.argv[2]) if sys.argv[2:] else 5000, 20

folder = Path(sys.argv[1]).resolve()
is_new, workspace = not (folder / "archive").exists(), created(folder / "archive")
if is_new:
    plant_on_topics(workspace, [folder / f"videos/{n}.mp4" for n in range(VIDEOS)], SEGMENTS)
    models = workspace.models()
    models.pictures.queries(models.concept_names)  # A machine makes these once, so they are not timed.
    print(f"fitting and saving all that is derived: {seconds(lambda: update_derived(workspace)):.0f} s", end=" ")
    print(f"for {VIDEOS * SEGMENTS * SEGMENT_SECONDS / 3600:.0f} hours of video")

random, approach = np.random.default_rng(1), approach_for(workspace.settings, {})
with workspace.reading() as reader:
    exact = faiss.IndexFlatIP(reader.width("segment_pictures"))
    for video in range(1, VIDEOS + 1):
        exact.add(reader.block(video, "segment_pictures").astype(np.float32))


def links():
    """What `Archive.query` does once it has its summary, with new anchors each time."""
    starts = random.uniform(0, SEGMENTS * SEGMENT_SECONDS - 6, 30)
    anchors = [Anchor(int(random.integers(VIDEOS)) + 1, start, start + 6) for start in starts]
    with answering(workspace, {}) as answerer:
        assert [len(each) for each in answerer.links(anchors, 3, approach)] == [3] * 30


print(f"first call, which loads the table: {seconds(links):.2f} s")
times = medians({"links": links, "search": lambda: exact.search(exact.reconstruct_n(7, 1), 10)}, repeats=21)
ours, search = (1000 * each for each in times.values())
print(f"links {ours:.0f} ms; one exact search {search:.1f} ms; three of them plus 30 ms: {3 * search + 30:.0f} ms")
