"""The hierarchical pointer network of DeepQAMVS (Eq. 1 to 7), whatever it is shown of the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from storyreel.summarizer.attention import MASKED, POINTER_WIDTH, Attention, context
from storyreel.summarizer.pool import Pool


@dataclass(frozen=True)
class View:
    """What the attentions attend over at one step."""

    frames: Tensor  # (B, N, W)
    guides: Tensor  # (B, G, W)
    texts: Tensor  # (B, V, T), the (qᵀd)d of Eq. 6
    guide_fit: Tensor  # (B, G, N), each guide's dot product with each frame
    frame_keys: Tensor
    frame_keys_for_videos: Tensor
    guide_keys: Tensor
    text_keys: Tensor


class Pointer(nn.Module):
    """A form says what the network sees, through `begin`, `see` and `note`."""

    def __init__(self, width: int, text_width: int) -> None:
        super().__init__()
        self.frame_attention, self.video_attention = Attention(width, width), Attention(width, width)
        self.image_attention, self.query_attention = Attention(width, width), Attention(text_width, width)
        self.mixing_attention = Attention(width, width)
        self.unify = nn.Sequential(nn.Linear(text_width, width), nn.Tanh(), nn.Linear(width, width))
        self.summary_state = nn.LSTMCell(width, width)
        # Whether video, image and query attention take part. Only an ablation turns one off.
        self.parts = (True, True, True)

    def begin(self, pool: Pool) -> Any:
        """What the form keeps from step to step."""
        raise NotImplementedError

    def see(self, pool: Pool, kept: Any, available: Tensor, progress: float) -> View:
        raise NotImplementedError

    def note(self, pool: Pool, kept: Any, picks: Tensor) -> Any:
        """What it keeps once these frames (B,) are chosen."""
        return kept

    def view(self, frames: Tensor, guides: Tensor, texts: Tensor, guide_fit: Tensor) -> View:
        frame_keys = self.frame_attention.keys(frames), self.video_attention.keys(frames)
        other_keys = self.image_attention.keys(guides), self.query_attention.keys(texts)
        return View(frames, guides, texts, guide_fit, *frame_keys, *other_keys)

    def distribution(self, pool: Pool, view: View, available: Tensor, state: Tensor) -> Tensor:
        """π(a | Y, q, D, I): (B, N)"""
        batch, count = pool.video_weights.shape
        open_videos = torch.zeros_like(pool.video_weights).scatter_add(1, pool.videos, available.float()) > 0

        in_video = self.frame_attention.within_groups(view.frame_keys, state, available, pool.videos, count)  # Eq. 3
        # W2 is linear, so the key of a video's context is the same blend of its frames' keys.
        blended = (in_video[..., None] * view.frame_keys_for_videos).flatten(0, 1)
        video_keys = blended.new_zeros(batch * count, POINTER_WIDTH).index_add_(0, pool.video_rows, blended)
        of_video = self.video_attention.distribution(video_keys.view(batch, count, -1), state, open_videos)  # Eq. 4
        by_video = of_video.gather(1, pool.videos) * in_video  # Eq. 2

        of_guide = self.image_attention.distribution(view.guide_keys, state, pool.guide_features[..., 0] > 0)  # Eq. 5
        by_image = torch.where(available, context(of_guide, view.guide_fit), MASKED).softmax(dim=1)

        of_text = self.query_attention.distribution(view.text_keys, state, open_videos)  # Eq. 6
        by_query = of_text.gather(1, pool.videos) * in_video

        contexts = (
            context(by_video, view.frames),
            context(of_guide, view.guides),
            self.unify(context(of_text, view.texts)),
        )
        keys = self.mixing_attention.keys(torch.stack(contexts, dim=1))
        mu = self.mixing_attention.distribution(keys, state, available.new_tensor(self.parts))  # Eq. 7
        return context(mu, torch.stack([by_video, by_image, by_query], dim=1))  # Eq. 1

    def forward(
        self, pool: Pool, length: int, generator: torch.Generator | None = None, first: Sequence[int] = ()
    ) -> tuple[Tensor, Tensor]:
        """Picks (B, length) and their log-probability (B,): sampled with a generator, and else the likeliest.

        The frames in `first` are taken as they come, and the rest are chosen to go with them.
        """
        kept, available = self.begin(pool), pool.present
        rows = torch.arange(len(available), device=available.device)
        state = memory = pool.frames.new_zeros(len(rows), self.summary_state.hidden_size)
        picks, chances = [], []
        for step in range(length):
            view = self.see(pool, kept, available, step / length)
            policy = self.distribution(pool, view, available, state)
            if step < len(first):
                pick = torch.full_like(rows, first[step])
            else:
                pick = torch.multinomial(policy, 1, generator=generator)[:, 0] if generator else policy.argmax(dim=1)
            picks.append(pick)
            chances.append(policy[rows, pick])
            state, memory = self.summary_state(view.frames[rows, pick], (state, memory))
            kept, available = self.note(pool, kept, pick), available.scatter(1, pick[:, None], False)
        return torch.stack(picks, dim=1), torch.stack(chances, dim=1).log().sum(dim=1)
