"""A pool of candidate frames as the policy sees it: unit vectors, their relations, and stand-in guide images."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from storyreel.records import Floats, Integers
from storyreel.vectors import unit

GUIDES = 8
ANCHORS = 64
GUIDE_SHARPNESS = 8.0
# The mean of a small pool is mostly its own frames, and taking all of it away would make them all opposites.
CENTRING_PRIOR = 8
WORST_SHORTFALL = -4.0
STATIC_FEATURES = 7


@dataclass(frozen=True)
class Pool:
    """A batch of pools, padded. B pools of N frames from V videos, with G guides and A anchors, all D wide."""

    frames: Tensor  # (B, N, D)
    present: Tensor  # (B, N), false in the padding
    videos: Tensor  # (B, N), each frame's video, from 0 to V - 1
    features: Tensor  # (B, N, STATIC_FEATURES), of which the first is the frame's position in its video
    video_weights: Tensor  # (B, V), qᵀd of Eq. 6: how well each video matches the query
    guides: Tensor  # (B, G, D)
    guide_weights: Tensor  # (B, G), 0 in the padding
    anchor_similarity: Tensor  # (B, N, A), to the most relevant frames, by which coverage is judged
    anchor_weights: Tensor  # (B, A), summing to 1

    @classmethod
    def stack(cls, pools: list[Self], repeats: int = 1) -> Self:
        """Joins pools of one each. Each stands `repeats` times in a row."""

        def padded(name: str) -> Tensor:
            parts = [getattr(pool, name)[0] for pool in pools]
            if name == "anchor_similarity":
                parts = [torch.nn.functional.pad(part, (0, ANCHORS - part.shape[1])) for part in parts]
            elif name == "anchor_weights":
                parts = [torch.nn.functional.pad(part, (0, ANCHORS - len(part))) for part in parts]
            return pad_sequence(parts, batch_first=True).repeat_interleave(repeats, dim=0)

        return cls(*(padded(field.name) for field in fields(cls)))


def centred(vectors: Floats) -> Floats:
    """Unit rows about the pool's mean, so that similarities use their whole range. Missing rows stay zero."""
    present = vectors.any(axis=1, keepdims=True)
    return unit((vectors - vectors.sum(axis=0) / (present.sum() + CENTRING_PRIOR)) * present)


def make_pool(frames: Floats, videos: Integers, matches: Floats, video_matches: Floats, positions: Floats) -> Pool:
    """`frames` (N, D) are centred unit rows. The rest have a value for each frame; matches are strengths."""
    _, first, videos = np.unique(videos, return_index=True, return_inverse=True)
    relevance = (matches + 2 * video_matches) / 3
    weights = np.exp(relevance - relevance.max())
    anchors = np.argsort(-relevance, kind="stable")[:ANCHORS]
    similarity = frames @ frames[anchors].T
    anchor_weights = weights[anchors] / weights[anchors].sum()
    elsewhere = videos[:, None] != videos[anchors]

    # Without web images, the best frames stand in, each blended with what other videos show that is like it.
    best = anchors[:GUIDES]
    blend = np.exp(GUIDE_SHARPNESS * np.minimum(similarity[best], 0.5)) * anchor_weights * elsewhere[best]
    guides = unit(frames[best] + unit(blend @ frames[anchors]))

    def shortfall(values: Floats) -> Floats:
        return np.maximum(values - values.max(), WORST_SHORTFALL) / 2

    features = np.column_stack(
        [
            positions,
            shortfall(matches),
            shortfall(video_matches),
            np.tanh(relevance / 2),
            (relevance.argsort(kind="stable").argsort() + 1 - len(frames)).clip(-32) / 16,
            4 * (similarity * elsewhere) @ anchor_weights,
            2 * (frames @ guides.T).max(axis=1),
        ]
    )
    video_weights = np.exp(shortfall(video_matches))[first]
    arrays = (
        frames,
        np.ones(len(frames), bool),
        videos,
        features,
        video_weights,
        guides,
        weights[best],
        similarity,
        anchor_weights,
    )
    tensors = (torch.from_numpy(np.ascontiguousarray(array))[None] for array in arrays)
    return Pool(*(tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors))
