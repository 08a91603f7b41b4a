"""The Attention operator of DeepQAMVS (Eq. 8 and 9)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

POINTER_WIDTH = 32
# Finite, so that a softmax over nothing but masked items gives no NaN.
MASKED = -1e9


class Attention(nn.Module):
    """W2 [u; h] is split into `keys`(u) + `w2_state`(h), so that items which do not change are multiplied once."""

    def __init__(self, item_width: int, state_width: int) -> None:
        super().__init__()
        self.keys = nn.Linear(item_width, POINTER_WIDTH, bias=False)
        self.w2_state = nn.Linear(state_width, POINTER_WIDTH, bias=False)
        self.w1 = nn.Linear(POINTER_WIDTH, 1, bias=False)

    def energies(self, keys: Tensor, state: Tensor, allowed: Tensor) -> Tensor:
        """(B, U, POINTER_WIDTH), (B, H), (B, U) → (B, U)"""
        # tanh(z) = 2 sigmoid(2z) - 1, which is several times quicker; the softmax cancels the constant.
        doubled = torch.add(linear(2 * state, self.w2_state.weight)[:, None], keys, alpha=2)
        return torch.where(allowed, linear(doubled.sigmoid_(), 2 * self.w1.weight)[..., 0], MASKED)  # Eq. 8

    def distribution(self, keys: Tensor, state: Tensor, allowed: Tensor) -> Tensor:
        return self.energies(keys, state, allowed).softmax(dim=1)  # Eq. 8

    def within_groups(self, keys: Tensor, state: Tensor, allowed: Tensor, groups: Tensor, count: int) -> Tensor:
        """The distribution over each of `count` groups, for all at once: each item's share of its own (B, U)."""
        energies = self.energies(keys, state, allowed)
        blank = energies.new_zeros(len(keys), count)
        peaks = blank.scatter_reduce(1, groups, energies.detach(), "amax", include_self=False)
        weights = (energies - peaks.gather(1, groups)).exp() * allowed
        return weights / blank.scatter_add(1, groups, weights).gather(1, groups).clamp(min=1e-12)


def context(distribution: Tensor, items: Tensor) -> Tensor:
    """(B, U), (B, U, W) → (B, W)"""
    return torch.bmm(distribution[:, None], items)[:, 0]  # Eq. 9
