"""The vector search of a made-up archive, against a scan of every stored vector."""

from collections.abc import Iterator

import numpy as np

from storyreel.search.ranking import FIRST_DEPTH
from storyreel.workflows.ask import answering
from storyreel.workflows.workspace import Workspace

BEST = 20
# Made-up videos are spread evenly over the years 1925 to 2024.
FILTERS = {"no filter": {}, "half": {"date_to": "1974"}, "a tenth": {"date_to": "1934"}, "1%": {"date_to": "1925"}}


def probes_for(workspace: Workspace, shelf: str, queries: list[str]) -> np.ndarray:
    """What `search` asks that shelf's index."""
    models = workspace.models()
    model = models.pictures if shelf == "keyframes" else models.sentences
    vectors = np.stack([model.as_asked(model.query(query)) for query in queries])
    return vectors - model.background.mean(axis=0) if shelf == "keyframes" else vectors


def recalls(workspace: Workspace, shelf: str, queries: list[str]) -> Iterator[str]:
    """For each filter, the share of the first 20 hits that score as much as the 20th best of all."""
    probes = probes_for(workspace, shelf, queries)
    with workspace.reading() as reader:
        videos = reader.live_numbers()
        best = np.stack([best_scores(reader.block_as_stored(video, shelf), probes) for video in videos.tolist()], 1)
    for name, filters in FILTERS.items():
        with answering(workspace, filters) as answerer:
            allowed, index = slice(None), answerer.reader.vectors(shelf)
            if answerer.videos is not None:
                allowed = np.isin(videos, answerer.videos)
            found = [
                index.search(probe, FIRST_DEPTH, answerer.videos).scores[:BEST]
                >= np.partition(scores[allowed].ravel(), -BEST)[-BEST] - 1e-6
                for probe, scores in zip(probes, best, strict=True)
            ]
        yield f"{np.mean(found):.3f} ({name})"


def best_scores(rows: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """(probes, BEST), for a video of at least so many rows."""
    return np.partition(probes @ rows.astype(np.float32).T, -BEST)[:, -BEST:].copy()
