"""Trains the BiDNN: to reconstruct, as in the paper, or so that its codes retrieve."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize
from torch.optim.adam import adam

from storyreel.core.records import Floats
from storyreel.linker.bidnn import CODE, HIDDEN, BiDNN, standardised
from storyreel.linker.kinship import Items

ADAM: dict[str, Any] = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
ADAM |= {"amsgrad": False, "maximize": False}
CODE_DROPOUT, BATCH, EPOCHS, LEAST_STEPS, MOST_STEPS = 0.2, 100, 20, 60, 3000
INPUT_DROPOUT, TEMPERATURE, OWN_SHARE, RECONSTRUCTION_WEIGHT = 0.4, 0.25, 0.2, 0.3
ITEMS_AT_ONCE, ITEM_EPOCHS = 384, 60


def fit_to_reconstruct(speech: Floats, pictures: Floats, seed: int = 0) -> BiDNN:
    """The paper's loss. Row i of each is one segment's pair."""
    generator, x1, x2 = torch.Generator().manual_seed(seed), torch.tensor(speech), torch.tensor(pictures)

    def loss(network: BiDNN) -> Tensor:
        rows = torch.randperm(len(x1), generator=generator)[:BATCH]
        z1, z2 = network.speech_code(x1[rows]), network.picture_code(x2[rows])
        codes = (dropped(z, CODE_DROPOUT, generator) for z in (z1, z2))
        return reconstruction(network, x1[rows], x2[rows], *codes)

    steps = min(max(EPOCHS * len(x1) // BATCH, LEAST_STEPS), MOST_STEPS)
    return descend(new_network(x1.shape[1], x2.shape[1], generator), loss, steps)


def fit_to_retrieve(speech: Floats, pictures: Floats, items: Items, kinship: Floats, seed: int = 0) -> BiDNN:
    """Each code of an item must pick out, among all the items, its other code and those of its kin."""
    generator, x1, x2 = torch.Generator().manual_seed(seed), torch.tensor(speech), torch.tensor(pictures)
    kin, pooling = torch.tensor(kinship), items.pooling
    wanted = (1 - OWN_SHARE) * kin + OWN_SHARE * torch.eye(len(kin))
    # Two items of one programme may or may not share a subject, so neither counts against the other.
    rivals = torch.tensor(items.are_apart)

    def loss(network: BiDNN) -> Tensor:
        batch = batch_of(kin, generator)
        members = pooling[batch.numpy()]
        rows = np.unique(members.indices)
        pool, own = torch.tensor(members[:, rows].toarray()), torch.eye(len(batch), dtype=torch.bool)
        said, shown = x1[rows], x2[rows]
        z1 = network.speech_code(dropped(said, INPUT_DROPOUT, generator)) * said.any(dim=1, keepdim=True)
        z2 = network.picture_code(dropped(shown, INPUT_DROPOUT, generator)) * shown.any(dim=1, keepdim=True)
        codes = normalize(pool @ z1), normalize(pool @ z2)
        shares, others = wanted[batch][:, batch], rivals[batch][:, batch]
        total = contrast(*codes, shares, others | own) + sum(contrast(each, each, shares, others) for each in codes)
        if (paired := said.any(dim=1) & shown.any(dim=1)).any():
            pairs = (each[paired] for each in (said, shown, z1, z2))
            total = total + RECONSTRUCTION_WEIGHT * reconstruction(network, *pairs)
        return total

    steps = ITEM_EPOCHS * -(-len(kin) // ITEMS_AT_ONCE)
    return descend(new_network(x1.shape[1], x2.shape[1], generator), loss, steps)


def reconstruction(network: BiDNN, x1: Tensor, x2: Tensor, z1: Tensor, z2: Tensor) -> Tensor:
    return mse_loss(network.to_picture(z1), standardised(x2)) + mse_loss(network.to_speech(z2), standardised(x1))


def contrast(one: Tensor, other: Tensor, shares: Tensor, allowed: Tensor) -> Tensor:
    """The cross-entropy of `shares` (B, B) with the softmax of the codes' cosines, both ways, over `allowed` pairs."""
    allowed = allowed & one.any(dim=1)[:, None] & other.any(dim=1)
    logits, shares = (one @ other.T / TEMPERATURE).masked_fill(~allowed, -1e4), shares * allowed
    return -(shares * (logits.log_softmax(0) + logits.log_softmax(1))).sum() / (2 * shares.sum().clamp(min=1e-6))


def batch_of(kin: Tensor, generator: torch.Generator) -> Tensor:
    """All the items, or some at random with one of the kin of each."""
    if len(kin) <= ITEMS_AT_ONCE:
        return torch.arange(len(kin))
    some = torch.randperm(len(kin), generator=generator)[: ITEMS_AT_ONCE // 2]
    return torch.cat([some, torch.multinomial(kin[some] + 1e-9, 1, generator=generator)[:, 0]]).unique()


def dropped(rows: Tensor, share: float, generator: torch.Generator) -> Tensor:
    return rows * (torch.rand(rows.shape, generator=generator) >= share) / (1 - share)


def new_network(speech: int, picture: int, generator: torch.Generator) -> BiDNN:
    shapes = {"a1": (HIDDEN, speech), "a2": (HIDDEN, picture), "p": (CODE, HIDDEN), "q": (HIDDEN, CODE)}
    shapes |= {"b1": (picture, HIDDEN), "b2": (speech, HIDDEN)}
    weights = {name: torch.randn(shape, generator=generator) / (3 * shape[1]) ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}_bias": torch.zeros(shape[0]) for name, shape in shapes.items()}
    return BiDNN(weights | {"q_back_bias": torch.zeros(CODE), "p_back_bias": torch.zeros(HIDDEN)}, torch.tanh)


def descend(network: BiDNN, loss: Callable[[BiDNN], Tensor], count: int) -> BiDNN:
    parameters = [each.requires_grad_() for each in network.weights.values()]
    # Adam as a function, with its state kept here: the class would spend a second importing torch's compiler.
    means, squares = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
    steps = [torch.zeros(()) for _ in parameters]
    for _ in range(count):
        with torch.enable_grad():
            gradients = list(torch.autograd.grad(loss(network), parameters, materialize_grads=True))
        with torch.no_grad():
            adam(parameters, gradients, means, squares, max_exp_avg_sqs=[], state_steps=steps, fused=True, **ADAM)
    return BiDNN({name: each.detach().numpy() for name, each in network.weights.items()})
