"""What both forms of DeepQAMVS's pointer network share: they attend within each video and then over the videos."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from storyreel.summarizer.attention import POINTER_WIDTH, Attention
from storyreel.summarizer.pool import Pool


class View(NamedTuple):
    """The frames as they are seen at one step, (B, N, W), and their keys for the two attentions."""

    frames: Tensor
    frame_keys: Tensor
    frame_keys_for_videos: Tensor


class Videos(NamedTuple):
    """What frame attention makes of each video."""

    in_video: Tensor  # (B, N), each frame's share of its own
    keys: Tensor  # (B, V, POINTER_WIDTH)
    are_open: Tensor  # (B, V), whether any of its frames is left


class Decoding(NamedTuple):
    """What is carried from step to step."""

    kept: Any  # The form's own, as a named tuple of tensors.
    available: Tensor  # (B, N), the frames not yet chosen
    state: Tensor  # (B, W), the summary's LSTM's h
    memory: Tensor  # (B, W), and its c


class Pointer(nn.Module):
    """A form says what the network sees and how it chooses, through `begin`, `look` and `note`.

    `start`, `look` and `take` are traced into the graphs that answer questions. After a change to them, or to what
    they call, run `python -m storyreel.summarizer.tracing`.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.frame_attention, self.video_attention = Attention(width, width), Attention(width, width)
        self.summary_state = nn.LSTMCell(width, width)

    def begin(self, pool: Pool) -> Any:
        """What the form keeps from step to step."""
        raise NotImplementedError

    def look(self, pool: Pool, decoding: Decoding) -> tuple[Tensor, Tensor]:
        """The policy (B, N + 1), whose last choice is to stop, and the frames as they were seen (B, N, W)."""
        raise NotImplementedError

    def note(self, pool: Pool, kept: Any, picks: Tensor) -> Any:
        """What it keeps once these frames (B,) are chosen."""
        return kept

    def view(self, frames: Tensor) -> View:
        return View(frames, self.frame_attention.keys(frames), self.video_attention.keys(frames))

    def attend_within_videos(self, pool: Pool, view: View, decoding: Decoding) -> Videos:
        (batch, count, _), available = pool.texts.shape, decoding.available
        are_open = pool.frames.new_zeros(batch, count).scatter_add(1, pool.videos, available.float()) > 0
        shares = self.frame_attention.within_groups(view.frame_keys, decoding.state, available, pool.videos, count)
        # Eq. 3. W2 is linear, so the key of a video's context is the same blend of its frames' keys.
        blended = (shares[..., None] * view.frame_keys_for_videos).flatten(0, 1)
        keys = blended.new_zeros(batch * count, POINTER_WIDTH).index_add_(0, video_rows(pool), blended)
        return Videos(shares, keys.view(batch, count, -1), are_open)

    def start(self, pool: Pool) -> Decoding:
        blank = pool.frames.new_zeros(len(pool.frames), self.summary_state.hidden_size)
        return Decoding(self.begin(pool), available=pool.present, state=blank, memory=blank.clone())

    def take(self, pool: Pool, decoding: Decoding, seen: Tensor, picks: Tensor) -> Decoding:
        """Adds these frames (B,) to the summaries."""
        state, memory = self.summary_state(of_picks(seen, picks), (decoding.state, decoding.memory))
        available = decoding.available.scatter(1, picks[:, None], False)
        return Decoding(self.note(pool, decoding.kept, picks), available, state, memory)

    def forward(
        self, pool: Pool, length: int, generator: torch.Generator | None = None, first: Sequence[int] = ()
    ) -> tuple[Tensor, Tensor]:
        """Picks (B, length) and the policy at each (B, length, N + 1). It goes on even where it would rather stop.

        The frames in `first` are taken as they come. The rest are sampled with a generator, and else the likeliest.
        """
        device = self.summary_state.weight_ih.device
        pool = pool.map(lambda array: torch.as_tensor(array, device=device))
        decoding, picks, policies = self.start(pool), [], []
        for step in range(length):
            policy, seen = self.look(pool, decoding)
            chances = policy[:, :-1].detach() + 1e-20 * decoding.available
            if step < len(first):
                pick = pool.videos.new_full([len(policy)], first[step])
            else:
                pick = torch.multinomial(chances, 1, generator=generator)[:, 0] if generator else chances.argmax(dim=1)
            picks.append(pick)
            policies.append(policy)
            decoding = self.take(pool, decoding, seen, pick)
        return torch.stack(picks, dim=1), torch.stack(policies, dim=1)


def of_picks(by_frame: Tensor, picks: Tensor) -> Tensor:
    """(B, N, ...), (B,) → (B, ...)"""
    return by_frame[torch.arange(len(picks), device=picks.device), picks]


def video_rows(pool: Pool) -> Tensor:
    """(B N,): each frame's video, numbered through the whole batch."""
    batch, count, _ = pool.texts.shape
    return (pool.videos + count * torch.arange(batch, device=pool.videos.device)[:, None]).flatten()
