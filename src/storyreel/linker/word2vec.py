"""Word2vec's skip-gram with negative sampling, compiled by Numba. The paper feeds its vectors to the BiDNN."""

import numpy as np
from numba import njit

from storyreel.core.records import Floats, Integers
from storyreel.core.vectors import unit

WIDTH, WINDOW, NEGATIVES, EPOCHS, FIRST_RATE = 100, 10, 5, 20, 0.025
# A word that makes up more than this share of the text is skipped now and then.
COMMON_SHARE, NOISE_POWER = 1e-3, 0.75


def fit_word2vec(documents: list[Integers], size: int) -> Floats:
    """(size, WIDTH), about the mean token, and zeros for a token that never occurs."""
    tokens, random = np.concatenate(documents), np.random.default_rng(0)
    owners = np.repeat(np.arange(len(documents)), [len(each) for each in documents])
    if not len(tokens):
        return np.zeros((size, WIDTH), np.float32)
    shares = np.bincount(tokens, minlength=size) / len(tokens)
    rarity, noise = COMMON_SHARE / shares[tokens], shares**NOISE_POWER
    vectors = (2 * random.random((size, WIDTH), np.float32) - 1) / WIDTH
    contexts = np.zeros_like(vectors)
    for rate in np.linspace(FIRST_RATE, 0, EPOCHS, endpoint=False):
        kept = random.random(len(tokens)) < np.sqrt(rarity) + rarity
        drawn = random.choice(size, len(tokens) * NEGATIVES, p=noise / noise.sum())
        train_epoch(vectors, contexts, tokens[kept], owners[kept], drawn, rate, random)
    table = unit(vectors)
    return (table - table[tokens].mean(axis=0)) * (shares > 0)[:, None]


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def train_epoch(
    vectors: Floats,
    contexts: Floats,
    tokens: Integers,
    owners: Integers,
    noise: Integers,
    rate: float,
    random: np.random.Generator,
) -> None:
    """Each token's vector learns to tell its neighbours in the same document from `noise`, in place."""
    step = np.zeros(WIDTH, np.float32)
    for at in range(len(tokens)):
        vector, reach = vectors[tokens[at]], 1 + int(random.random() * WINDOW)
        for near in range(max(at - reach, 0), min(at + reach + 1, len(tokens))):
            if near == at or owners[near] != owners[at]:
                continue
            step[:] = 0
            for trial in range(1 + NEGATIVES):
                is_neighbour = trial == 0
                context = contexts[tokens[near] if is_neighbour else noise[int(random.random() * len(noise))]]
                fit = np.float32(0)
                for k in range(WIDTH):
                    fit += vector[k] * context[k]
                error = np.float32(rate * (is_neighbour - 1 / (1 + np.exp(-fit))))
                for k in range(WIDTH):
                    step[k] += error * context[k]
                    context[k] += error * vector[k]
            vector += step
