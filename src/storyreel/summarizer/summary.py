"""From candidate clips to a summary in playing order."""

import numpy as np

from storyreel.records import Candidates, Span
from storyreel.vectors import unit

SPEECH_WEIGHT = 0.6
SAME_PICTURE, SAME_SPEECH = 0.94, 0.8


def choose_summary(candidates: Candidates, length: int) -> list[Span]:
    distinct = without_repeats(candidates, length)
    chosen = distinct if len(distinct) <= length else point(candidates, distinct, length)
    return [candidates.spans[number] for number in in_playing_order(candidates, chosen)]


def point(candidates: Candidates, among: list[int], length: int) -> list[int]:
    """The pointer network's choice. Importing torch takes seconds, so it waits until there is a choice to make."""
    import torch

    from storyreel.summarizer.policy import shipped_policy
    from storyreel.summarizer.pool import centred, make_pool

    frames = unit(np.hstack([centred(candidates.pictures[among]), SPEECH_WEIGHT * centred(candidates.speech[among])]))
    videos = np.array([candidates.spans[number].video for number in among])
    pool = make_pool(
        frames, videos, candidates.matches[among], candidates.video_matches[among], candidates.positions[among]
    )
    with torch.inference_mode():
        picks, _ = shipped_policy()(pool, length)
    return [among[pick] for pick in picks[0].tolist()]


def without_repeats(candidates: Candidates, length: int) -> list[int]:
    """Of clips that look the same, the first. If that leaves too few, new words over an old picture count too."""
    looks_same = candidates.pictures @ candidates.pictures.T >= SAME_PICTURE
    sounds_same = candidates.speech @ candidates.speech.T >= SAME_SPEECH
    kept: list[int] = []
    for number, picture in enumerate(candidates.pictures):
        if not (looks_same if picture.any() else sounds_same)[number, kept].any():
            kept.append(number)
    for number, span in enumerate(candidates.spans):
        found_for_its_words = any("in speech" in reason or "of speech" in reason for reason in span.why)
        if len(kept) < length and found_for_its_words and number not in kept and not sounds_same[number, kept].any():
            kept.append(number)
    return kept


def in_playing_order(candidates: Candidates, chosen: list[int]) -> list[int]:
    """By date, then by how far into its video each clip comes. The coherence reward gives only smoothness."""
    return sorted(chosen, key=lambda n: (not candidates.dates[n], candidates.dates[n], candidates.positions[n], n))
