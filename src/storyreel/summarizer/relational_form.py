"""The default form of the pointer network. It sees each frame's relations, and never the frame's own vector.

The relations are to the query, the guides and the frames chosen so far. Weights learned on one archive's vectors
would mean nothing on the next; relations mean the same everywhere.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from storyreel.summarizer.pointer import Pointer, View
from storyreel.summarizer.pool import POSITION, STATIC_FEATURES, Pool

WIDTH = 32
CHANGING_FEATURES = 7


class Story(NamedTuple):
    """The summary so far, Y(t-1), as its relations to each frame, guide, anchor and video."""

    features: Tensor  # (B, STATIC_FEATURES, N), which does not change
    guide_fit: Tensor  # (B, G, N), nor does this
    nearest: Tensor  # (B, N), the similarity to the most similar frame chosen
    to_last: Tensor  # (B, N)
    untold: Tensor  # (B, N), how far its position in its video is from that of any frame chosen
    guides_shown: Tensor  # (B, G)
    anchors_shown: Tensor  # (B, A)
    video_uses: Tensor  # (B, V)


class RelationalPointer(Pointer):
    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH)
        self.embed_frame = nn.Linear(STATIC_FEATURES + CHANGING_FEATURES, WIDTH)
        self.embed_guide, self.embed_video = nn.Linear(3, WIDTH), nn.Linear(2, WIDTH)
        # A softmax over cosines is almost flat without a temperature.
        self.log_sharpness = nn.Parameter(torch.tensor(2.5))

    def begin(self, pool: Pool) -> Story:
        by_frame = pool.frames.new_zeros(pool.present.shape)
        others = map(torch.zeros_like, (pool.guide_features[..., 0], pool.anchor_weights, pool.video_weights))
        return Story(
            pool.features.mT.contiguous(), pool.guides @ pool.frames.mT, by_frame, by_frame, by_frame + 0.5, *others
        )

    def see(self, pool: Pool, kept: Story, available: Tensor, progress: float) -> View:
        gains = (pool.anchor_similarity - kept.anchors_shown[:, None]).relu_()
        coverage = torch.bmm(gains, pool.anchor_weights[..., None])[..., 0] * available
        uses = kept.video_uses.gather(1, pool.videos)
        changing = [
            2 * kept.nearest,
            2 * kept.to_last,
            4 * kept.untold,
            coverage / coverage.amax(dim=1, keepdim=True).clamp(min=1e-6),
            uses.clamp(max=1),
            (uses - uses.amin(dim=1, keepdim=True)).clamp(max=6) / 2,
            torch.full_like(coverage, progress),
        ]
        inputs = torch.cat([kept.features, torch.stack(changing, dim=1)], dim=1).mT
        frames = 2 * (2 * self.embed_frame(inputs)).sigmoid() - 1  # tanh, by way of the quicker sigmoid
        guides = self.embed_guide(torch.cat([pool.guide_features, 2 * kept.guides_shown[..., None]], dim=2)).tanh()
        videos = self.embed_video(torch.stack([pool.video_weights, kept.video_uses.log1p()], dim=2)).tanh()
        return self.view(
            frames, guides, pool.video_weights[..., None] * videos, self.log_sharpness.exp() * kept.guide_fit
        )

    def note(self, pool: Pool, kept: Story, picks: Tensor) -> Story:
        rows, positions = torch.arange(len(picks), device=picks.device), pool.features[..., POSITION]
        to_last = pool.similarity_to(picks)
        return Story(
            kept.features,
            kept.guide_fit,
            torch.maximum(kept.nearest, to_last),
            to_last,
            torch.minimum(kept.untold, (positions - positions[rows, picks, None]).abs()),
            torch.maximum(kept.guides_shown, kept.guide_fit[rows, :, picks]),
            torch.maximum(kept.anchors_shown, pool.anchor_similarity[rows, picks]),
            kept.video_uses.scatter_add(1, pool.videos[rows, picks, None], torch.ones_like(positions[:, :1])),
        )
