"""The default form of the pointer network. It sees each frame's relations, and never the frame's own vector.

The relations are to the query, the guides, the other frames and those chosen so far. Weights learned on one archive's
vectors would mean nothing on the next; relations mean the same everywhere.

All that it is told of a frame's relevance passes through one number, its belief that the frame is on topic. With a
wider way, it learns tricks that hold only in the simulation.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from storyreel.summarizer.attention import POINTER_WIDTH
from storyreel.summarizer.features import Features, column
from storyreel.summarizer.pointer import Decoding, Pointer, Videos, View, of_picks
from storyreel.summarizer.pool import Pool

WIDTH = 32
LASTING_FEATURES, CHANGING_FEATURES = 2, 5
# Like the pool's features, these are measured in units that bring them near to 1.
BELIEF_UNIT, NEAREST_UNIT, POSITION_UNIT, GAP_UNIT_SECONDS, USES_UNIT = 0.2, 0.5, 0.25, 10.0, 2
MOST_UNTOLD, LONGEST_GAP_SECONDS, MOST_USES = 0.5, 120.0, 6


class Story(NamedTuple):
    """The summary so far, Y(t-1), as its relations to each frame. Each is (B, N) but the first."""

    embedded: Tensor  # (B, N, WIDTH), the share of the features that do not change
    nearest: Tensor  # the similarity to the most similar frame chosen
    untold: Tensor  # how far its position in its video is from that of any frame chosen, in any video
    gap: Tensor  # the seconds to the nearest frame chosen from its own video
    video_uses: Tensor


class RelationalPointer(Pointer):
    def __init__(self) -> None:
        super().__init__(WIDTH)
        self.believe = nn.Sequential(nn.Linear(len(Features._fields), WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.embed_frame = nn.Linear(LASTING_FEATURES, WIDTH)
        self.embed_story = nn.Linear(CHANGING_FEATURES, WIDTH, bias=False)
        self.stop_key = nn.Parameter(torch.zeros(POINTER_WIDTH))

    def log_odds(self, features: Tensor) -> Tensor:
        """(B, N, F) → (B, N), that each frame is on topic."""
        return self.believe(features)[..., 0]

    def begin(self, pool: Pool) -> Story:
        belief = self.log_odds(pool.features).sigmoid().detach()
        lasting = torch.stack([(belief - 0.5) / BELIEF_UNIT, pool.features[..., column("length")]], dim=2)
        return Story(
            embedded=self.embed_frame(lasting),
            nearest=torch.zeros_like(pool.middles),
            untold=torch.full_like(pool.middles, MOST_UNTOLD),
            gap=torch.full_like(pool.middles, LONGEST_GAP_SECONDS),
            video_uses=torch.zeros_like(pool.middles),
        )

    def see(self, story: Story) -> View:
        changing = [
            story.nearest / NEAREST_UNIT,
            story.untold / POSITION_UNIT,
            (story.gap / GAP_UNIT_SECONDS).log1p(),
            story.video_uses.clamp(max=1),
            story.video_uses.clamp(max=MOST_USES) / USES_UNIT,
        ]
        inputs = story.embedded + self.embed_story(torch.stack(changing, dim=2))
        return self.view(2 * (2 * inputs).sigmoid() - 1)  # tanh, by way of the quicker sigmoid

    def look(self, pool: Pool, decoding: Decoding) -> tuple[Tensor, Tensor]:
        view = self.see(decoding.kept)
        return self.choose(pool, self.attend_within_videos(pool, view, decoding), decoding.state), view.frames

    def choose(self, pool: Pool, videos: Videos, state: Tensor) -> Tensor:
        """Stopping competes with the videos, as one more of them."""
        keys = torch.cat([videos.keys, self.stop_key.expand(len(state), 1, -1)], dim=1)
        are_open = torch.cat([videos.are_open, torch.ones_like(videos.are_open[:, :1])], dim=1)
        of_video = self.video_attention.distribution(keys, state, are_open)  # Eq. 4
        return torch.cat([of_video.gather(1, pool.videos) * videos.in_video, of_video[:, -1:]], dim=1)  # Eq. 2

    def note(self, pool: Pool, kept: Story, picks: Tensor) -> Story:
        def distances(values: Tensor) -> Tensor:
            return (values - of_picks(values, picks)[:, None]).abs()

        in_same_video = pool.videos == of_picks(pool.videos, picks)[:, None]
        return kept._replace(
            nearest=torch.maximum(kept.nearest, (of_picks(pool.frames, picks)[:, None] @ pool.frames.mT)[:, 0]),
            untold=torch.minimum(kept.untold, distances(pool.features[..., column("position")])),
            gap=torch.where(in_same_video, torch.minimum(kept.gap, distances(pool.middles)), kept.gap),
            video_uses=kept.video_uses + in_same_video.float(),
        )
