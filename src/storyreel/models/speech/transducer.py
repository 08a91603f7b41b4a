"""Parakeet's decoder, a token-and-duration transducer: at each step it says a token and how many frames to skip."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.models.runtimes.graphs import Layers
from storyreel.models.runtimes.on_cpu import Network, ops, ov
from storyreel.models.runtimes.products import constant


@dataclass(frozen=True, slots=True)
class Emission:
    token: int
    frame: int
    frames: int
    probability: float


def transducer_step(weights: Any, config: dict[str, Any], *, int8: bool) -> Any:
    """Frames (batch, width), last tokens (batch,) and the states before those (batch, 2 * layers * width) → rows.

    A row holds the tokens' scores, the durations' scores, and the state after the last token.
    """
    model, width = Layers(weights, "", config, int8), config["decoder_hidden_size"]
    layers = config["num_decoder_layers"]
    frame, token = ops.parameter([-1, width], np.float32), ops.parameter([-1], np.int64)
    state = ops.parameter([-1, 2 * layers * width], np.float32)
    x, after = ops.gather(constant(model.tensor("decoder.embedding.weight")), token, 0), []
    before, lstm = ops.split(state, 1, 2 * layers).outputs(), model.under("decoder.lstm")
    for number in range(layers):
        from_input, from_state = (
            lstm.affine(source, lstm.tensor(f"weight_{name}_l{number}"), lstm.tensor(f"bias_{name}_l{number}"))
            for source, name in ((x, "ih"), (before[2 * number], "hh"))
        )
        admit, keep, news, show = ops.split(ops.add(from_input, from_state), 1, 4).outputs()
        kept = ops.multiply(ops.sigmoid(keep), before[2 * number + 1])
        cell = ops.add(kept, ops.multiply(ops.sigmoid(admit), ops.tanh(news)))
        x = ops.multiply(ops.sigmoid(show), ops.tanh(cell))
        after += [x, cell]
    logits = model.linear(ops.relu(ops.add(frame, model.linear(x, "decoder.decoder_projector"))), "joint.head")
    return ov.Model([ops.concat([logits, *after], 1)], [frame, token, state])


def decode(step: Network, config: dict[str, Any], encoded: Sequence[Floats]) -> list[list[Emission]]:
    """Greedily, for sequences (frames, width) side by side: a step's time goes on reading the weights."""
    blank, count = config["blank_token_id"], len(encoded)
    tokens = np.full(count, blank)
    states = np.zeros((count, 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]), np.float32)
    positions, stalls = [0] * count, [0] * count
    emitted: list[list[Emission]] = [[] for _ in encoded]
    while going := [number for number in range(count) if positions[number] < len(encoded[number])]:
        frames = np.stack([encoded[number][positions[number]] for number in going])
        for number, row in zip(going, step([frames, tokens[going], states[going]]), strict=True):
            scores, durations, state = np.split(row, [config["vocab_size"], -states.shape[1]])
            token, skip = int(scores.argmax()), config["durations"][durations.argmax()]
            if token != blank:
                probability = 1 / np.exp(scores - scores[token]).sum()
                emitted[number].append(Emission(token, positions[number], skip, float(probability)))
                tokens[number], states[number] = token, state
            if not skip and (token == blank or stalls[number] + 1 >= config["max_symbols_per_step"]):
                skip = 1
            stalls[number] = 0 if skip else stalls[number] + 1
            positions[number] += skip
    return emitted
