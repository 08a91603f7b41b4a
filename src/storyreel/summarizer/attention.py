"""The Attention operator of DeepQAMVS (Eq. 8 and 9)."""

import torch
from torch import Tensor, nn

# Finite, so that a softmax over nothing but masked items gives no NaN.
MASKED = -1e9


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.w2_items = nn.Linear(width, width)
        self.w2_state = nn.Linear(width, width, bias=False)
        self.w1 = nn.Linear(width, 1, bias=False)

    def energies(self, items: Tensor, state: Tensor) -> Tensor:
        """(B, U, W), (B, W) → (B, U)"""
        return self.w1(torch.tanh(self.w2_items(items) + self.w2_state(state)[:, None]))[..., 0]  # Eq. 8

    def forward(self, items: Tensor, state: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
        """(B, U, W), (B, W), (B, U) → the distribution (B, U) and the context (B, W)"""
        distribution = self.energies(items, state).masked_fill(~allowed, MASKED).softmax(dim=1)  # Eq. 8
        return distribution, (distribution[..., None] * items).sum(dim=1)  # Eq. 9

    def within_groups(
        self, items: Tensor, state: Tensor, allowed: Tensor, groups: Tensor, count: int
    ) -> tuple[Tensor, Tensor]:
        """The operator applied to each of `count` groups at once.

        (B, U, W), (B, W), (B, U), (B, U) → each item's share of its group (B, U) and the contexts (B, count, W)
        """
        energies = self.energies(items, state).masked_fill(~allowed, MASKED)
        blank = energies.new_zeros(len(items), count)
        peaks = blank.scatter_reduce(1, groups, energies.detach(), "amax", include_self=False)
        weights = (energies - peaks.gather(1, groups)).exp() * allowed
        shares = weights / blank.scatter_add(1, groups, weights).gather(1, groups).clamp(min=1e-12)  # Eq. 8
        contexts = items.new_zeros(len(items), count, items.shape[2])
        return shares, contexts.scatter_add(1, groups[..., None].expand_as(items), shares[..., None] * items)  # Eq. 9
