"""From candidate clips to a summary in playing order."""

import numpy as np

from storyreel.records import Candidates, Floats, Span
from storyreel.vectors import unit

SPEECH_WEIGHT = 0.6
SAME_PICTURE, SAME_SPEECH = 0.94, 0.8


def choose_summary(candidates: Candidates, length: int) -> list[Span]:
    distinct = without_repeats(candidates)
    chosen = distinct if len(distinct) <= length else point(candidates, distinct, length)
    return [candidates.spans[number] for number in in_playing_order(candidates, chosen)]


def point(candidates: Candidates, among: list[int], length: int) -> list[int]:
    """The pointer network's choice. Importing torch takes seconds, so it waits until there is a choice to make."""
    import torch

    from storyreel.summarizer.policy import shipped_policy
    from storyreel.summarizer.pool import centred, make_pool

    frames = unit(np.hstack([centred(candidates.pictures[among]), SPEECH_WEIGHT * centred(candidates.speech[among])]))
    videos = np.array([candidates.spans[number].video for number in among])
    pool = make_pool(frames, videos, candidates.matches[among], candidates.video_matches[among], candidates.positions[among])
    with torch.inference_mode():
        picks, _ = shipped_policy()(pool, length)
    return [among[pick] for pick in picks[0].tolist()]


def without_repeats(candidates: Candidates) -> list[int]:
    """Of clips that look the same, the first. One that was found for its words stays, if they are new."""
    looks_same, sounds_same = is_alike(candidates.pictures, SAME_PICTURE), is_alike(candidates.speech, SAME_SPEECH)
    kept: list[int] = []
    for number, span in enumerate(candidates.spans):
        for_its_words = any("speech" in reason for reason in span.why)
        if not (looks_same[number, kept] & (sounds_same[number, kept] | (not for_its_words))).any():
            kept.append(number)
    return kept


def is_alike(vectors: Floats, threshold: float) -> Floats:
    """(N, N). Two clips that both lack the modality are alike in it."""
    missing = ~vectors.any(axis=1)
    return (vectors @ vectors.T >= threshold) | (missing[:, None] & missing)


def in_playing_order(candidates: Candidates, chosen: list[int]) -> list[int]:
    """By date, then by how far into its video each clip comes. The coherence reward gives smoothness, not chronology."""
    return sorted(chosen, key=lambda n: (not candidates.dates[n], candidates.dates[n], candidates.positions[n], n))
