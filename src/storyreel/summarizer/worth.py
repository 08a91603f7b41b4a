"""The default form's reward: what each frame would add to a summary. Stopping adds 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.summarizer.features import column
from storyreel.summarizer.frames import Frames
from storyreel.summarizer.pool import Pool, batch_of_one, make_pool, stacked

# What a frame on topic is worth as such, and on top of that for an event and for a video that are not yet shown.
ON_TOPIC, NEW_EVENT, NEW_VIDEO = 0.4, 0.55, 0.48
OFF_TOPIC_COST = 0.28
# From the first of these cosines to the second, a frame goes from being a variation to adding nothing.
VARIATION, REPETITION = 0.75, 0.95
# Where time is limited, a frame twice as long must be worth 2 to this power times as much.
BREVITY = 0.1


@dataclass(frozen=True)
class Lesson:
    """A batch of pools, and the truth about them that the policy is not told."""

    pool: Pool
    on_topic: Floats  # (B, N), from 0 to 1
    same_event: Floats  # (B, N, N), from 0 to 1

    @classmethod
    def of(cls, frames: Frames, on_topic: Floats, same_event: Floats) -> Self:
        return cls(make_pool(frames), batch_of_one(on_topic.astype(float)), batch_of_one(same_event.astype(float)))

    @classmethod
    def stack(cls, lessons: list[Self]) -> Self:
        return cls(
            pool=Pool.stack([each.pool for each in lessons]),
            on_topic=stacked([each.on_topic[0] for each in lessons]),
            same_event=stacked([each.same_event[0] for each in lessons]),
        )

    def gains(self, picks: Integers) -> Floats:
        """(B, L) → (B, L, N + 1): what each choice would have added at each step, after the picks before it."""
        pool, rows = self.pool, np.arange(len(picks))[:, None]

        def most_before(by_pick: Floats) -> Floats:
            return np.maximum.accumulate(np.pad(by_pick[:, :-1], ((0, 0), (1, 0), (0, 0))), axis=1)

        event_shown = most_before(self.same_event[rows, picks] * self.on_topic[rows, picks, None])
        video_shown = most_before((pool.videos[rows, picks, None] == pool.videos[:, None]).astype(np.float32))
        nearest = most_before(pool.frames[rows, picks] @ pool.frames.mT)
        freshness = ((REPETITION - nearest) / (REPETITION - VARIATION)).clip(max=1)
        worth = freshness * (ON_TOPIC + NEW_EVENT * (1 - event_shown) + NEW_VIDEO * (1 - video_shown))
        gains = self.on_topic[:, None] * worth - (1 - self.on_topic[:, None]) * OFF_TOPIC_COST
        gains *= np.exp(-BREVITY * pool.features[:, None, :, column("length")])
        return np.pad(gains, ((0, 0), (0, 0), (0, 1)))

    def reward(self, picks: Integers, policies: Floats | None = None) -> Floats:
        """(B,): the mean gain of the picks. Those from where the `policies` would stop count 0."""
        gains = np.take_along_axis(self.gains(picks), picks[..., None], axis=2)[..., 0]
        return (gains if policies is None else gains * are_taken(policies)).mean(axis=1)


def are_taken(policies: Floats) -> Floats:
    """(B, L, N + 1) → (B, L): 1 for the steps before the first at which stopping is likeliest."""
    return np.cumprod(policies.argmax(axis=2) != policies.shape[2] - 1, axis=1).astype(np.float32)
