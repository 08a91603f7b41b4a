"""Makes a lesson of a real search, with no labels: the video that matches best is hidden, and stands for the truth.

That video holds far more of the subject than the query's few words. A frame counts as on topic if the linker takes it
to be on that subject and its own video matches well, and the policy must find such frames without the hidden one.
"""

import numpy as np

from storyreel.core.records import Mask
from storyreel.core.vectors import unit
from storyreel.summarizer.frames import Frames
from storyreel.summarizer.worth import Lesson

# Cosines with the hidden video's subject: where a frame is as likely as not to be on topic, and a step in log-odds.
EVEN_ODDS, STEP = 0.5, 0.2
# The same, for how far a video's match falls short of the best that is left.
EVEN_SHORTFALL, SHORTFALL_STEP = 1.2, 0.45
# Frames this far apart in their videos are no longer taken for one step of a story.
EVENT_SHARE = 0.25


def best_video(frames: Frames) -> Mask:
    return np.isin(frames.videos, frames.videos[np.argsort(-frames.video_matches, kind="stable")[:1]])


def lesson_from(frames: Frames) -> Lesson:
    hidden = best_video(frames)
    rest, subject = frames.only(~hidden), unit(frames.subjects[hidden].sum(axis=0))
    shortfalls = rest.video_matches.max() - rest.video_matches
    log_odds = (rest.subjects @ subject - EVEN_ODDS) / STEP + (EVEN_SHORTFALL - shortfalls) / SHORTFALL_STEP
    on_topic = 1 / (1 + np.exp(-log_odds))
    same_place = 1 - np.abs(rest.positions[:, None] - rest.positions) / EVENT_SHARE
    return Lesson.of(rest, on_topic, np.maximum(same_place, rest.vectors @ rest.vectors.T).clip(0, 1))
