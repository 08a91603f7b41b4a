"""From candidate clips to a summary in playing order."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from storyreel.core import limits
from storyreel.core.arguments import check_choice, check_count
from storyreel.core.clock import seconds_in
from storyreel.core.errors import UsageError
from storyreel.core.records import Candidates, Mask, Span, SummaryMethod
from storyreel.summarizer.baselines import BASELINES
from storyreel.summarizer.features import shared_subject
from storyreel.summarizer.frames import Frames, Guides
from storyreel.summarizer.order import in_playing_order
from storyreel.summarizer.pool import make_pool
from storyreel.summarizer.traced import Rules, current_pointer

USUAL_LENGTH = 8
SHORT_CLIP_SECONDS = 2.0
FILLED_SHARE = 0.9
ROUNDING_SECONDS = 1e-6
# Two strengths, and a cosine.
CLEAR_MATCH, DOUBT, SHARED_SUBJECT = 1.25, 1.6, 0.2
MANY_VIDEOS = 10


@dataclass(frozen=True)
class Brief:
    """What is asked for: at most `length` moments, that last at most `duration` seconds in all."""

    length: int | None = None
    duration: float | None = None
    method: SummaryMethod = "default"

    def __post_init__(self) -> None:
        check_choice("method", self.method, SummaryMethod)
        if self.length is not None:
            check_count("length", self.length, 1, limits.SUMMARY_MOMENTS)
        if self.duration is not None and not 0 < self.duration < math.inf:
            raise UsageError(f"duration must be more than 0 seconds, not {self.duration}")

    @property
    def most_moments(self) -> int:
        by_duration = self.duration and min(math.ceil(self.duration / SHORT_CLIP_SECONDS), limits.SUMMARY_MOMENTS)
        return int(self.length or by_duration or USUAL_LENGTH)

    def is_filled_by(self, spans: list[Span]) -> bool:
        return seconds_in(spans) >= FILLED_SHARE * (self.duration or 0)


@dataclass(frozen=True)
class Choice:
    """`has_stopped` if the network left clips that would have fitted."""

    spans: list[Span]
    has_stopped: bool = False


def choose_summary(candidates: Candidates, guides: Guides, brief: Brief, archive: Path, cache_dir: Path) -> Choice:
    seconds = np.array([span.end - span.start for span in candidates.spans])
    budget, pins = (brief.duration or math.inf) + ROUNDING_SECONDS, candidates.pinned
    if pins > (brief.length or pins) or seconds[:pins].sum() > budget:
        raise UsageError(
            f"the {pins} pinned moments, of {seconds[:pins].sum():.1f} s, are more than the summary may hold"
        )
    most, spare = max(brief.most_moments, pins), budget - seconds[:pins].sum()
    # A method that cannot stop by itself stops where search's matches end.
    may_be_used = (seconds <= spare) & (candidates.are_matches | (brief.method == "default"))
    if not (among := [n for n in without_repeats(candidates, most) if n < pins or may_be_used[n]]):
        return Choice([])
    frames = Frames.of(candidates, among, guides, is_timed=brief.duration is not None)
    length, first = min(most, len(among)), list(range(pins))
    if brief.method == "default" or brief.method == "paper":
        pointer = current_pointer(archive, brief.method, cache_dir)
        picks = pointer(
            make_pool(frames), length, first, Rules(frames.seconds, budget, are_allowed(frames), are_sure(frames))
        )
    else:
        picks = fitting(BASELINES[brief.method](frames, length, first), frames, budget)
    left = np.delete(frames.seconds, picks)
    has_stopped = len(picks) < length and bool((left <= budget - frames.seconds[picks].sum()).any())
    chosen = in_playing_order(candidates, [among[each] for each in picks])
    return Choice([candidates.spans[number] for number in chosen], has_stopped)


def are_allowed(frames: Frames) -> Mask:
    """Beside a far better match, a near one would be padding, unless guides or the other videos speak for it."""
    are_many = len(np.unique(frames.videos)) >= MANY_VIDEOS  # A few videos agree by chance.
    is_backed = (are_many & (shared_subject(frames) >= SHARED_SUBJECT)) | (len(frames.guides.vectors) > 0)
    return frames.are_matches | (frames.matches >= frames.matches.max() - DOUBT) | is_backed


def are_sure(frames: Frames) -> Mask:
    """The clear matches, and the best one, so that what search shows as a match never gives an empty summary."""
    best = frames.relevance[frames.are_matches].max(initial=-math.inf)
    return frames.are_matches & ((frames.matches >= CLEAR_MATCH) | (frames.relevance >= best))


def fitting(ranked: list[int], frames: Frames, budget: float) -> list[int]:
    picks, seconds = list[int](), frames.seconds
    for pick in ranked:
        if seconds[picks].sum() + seconds[pick] <= budget:
            picks.append(pick)
    return picks


def without_repeats(candidates: Candidates, length: int) -> list[int]:
    """Of clips that look the same, the first. With no query, or if that leaves too few, new words count too."""
    looks_same = candidates.pictures @ candidates.pictures.T >= candidates.same_picture
    sounds_same = candidates.speech @ candidates.speech.T >= candidates.same_speech
    kept = list(range(candidates.pinned))
    for number, picture in enumerate(candidates.pictures):
        if number >= candidates.pinned and not (looks_same if picture.any() else sounds_same)[number, kept].any():
            kept.append(number)
    if not candidates.has_query or candidates.are_matches[kept].sum() < length:
        for number, for_its_words in enumerate(candidates.for_their_words):
            if for_its_words and number not in kept and not sounds_same[number, kept].any():
                kept.append(number)
    return kept
