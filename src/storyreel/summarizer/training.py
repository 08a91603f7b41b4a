"""Trains the policy with REINFORCE. `python -m storyreel.summarizer.training` makes the shipped weights."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from storyreel.summarizer import rewards
from storyreel.summarizer.policy import WEIGHTS_FILE, Policy
from storyreel.summarizer.pool import Pool
from storyreel.summarizer.simulation import Simulated, simulate

POOLS, ROLLOUTS = 12, 8
LENGTHS = (3, 13)
LEARNING_RATE = 3e-3
# Diversity, representativeness, query-adaptability and coherence. The middle two vary over a much smaller range.
BETAS = (0.6, 2.0, 1.0, 0.05)
# As in the paper, coherence joins for the last third, because it pulls against diversity.
FIRST_PHASE = 2 / 3


def reward(samples: list[Simulated], pool: Pool, picks: Tensor, betas: tuple[float, ...] = BETAS) -> Tensor:
    """(B,), where `pool` holds each sample the same number of times in a row."""

    def stacked(name: str) -> Tensor:
        parts = [torch.from_numpy(getattr(sample, name)) for sample in samples]
        return pad_sequence(parts, batch_first=True).repeat_interleave(len(picks) // len(samples), dim=0)

    summary = pool.frames[torch.arange(len(picks))[:, None], picks]
    parts = [
        rewards.diversity(summary),
        rewards.representativeness(summary, pool.frames, stacked("on_topic")),
        rewards.query_adaptability(summary, stacked("images")),
        rewards.coherence(summary),
    ]
    return torch.tensor(betas) @ torch.stack(parts)


def train(steps: int, seed: int, report: Callable[[int, float], None] = lambda step, reward: None) -> Policy:
    random, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        policy = Policy()
    optimiser = torch.optim.Adam(policy.parameters(), LEARNING_RATE, weight_decay=1e-5)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(steps):
        length = int(random.integers(*LENGTHS))
        samples = [simulate(random, least_frames=length + 4) for _ in range(POOLS)]
        pool = Pool.stack([sample.pool for sample in samples], ROLLOUTS)
        picks, log_probability = policy(pool, length, generator)
        gains = reward(samples, pool, picks, BETAS if step >= FIRST_PHASE * steps else (*BETAS[:3], 0.0)).view(
            POOLS, ROLLOUTS
        )
        # Each rollout is measured against the others on its pool, since pools differ far more than rollouts do.
        advantages = gains - (gains.sum(dim=1, keepdim=True) - gains) / (ROLLOUTS - 1)
        loss = -(advantages.flatten() / (advantages.std() + 1e-8) * log_probability).mean() / length
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        report(step, float(gains.mean()))
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name(WEIGHTS_FILE))
    arguments = parser.parse_args()
    history: list[float] = []

    def report(step: int, gain: float) -> None:
        history.append(gain)
        if (step + 1) % 100 == 0:
            print(f"step {step + 1}: mean reward {np.mean(history[-100:]):.4f}", flush=True)

    torch.set_num_threads(1)  # The order of sums, and so the weights, would depend on the number of cores.
    save_file(train(arguments.steps, arguments.seed, report).state_dict(), arguments.out)


if __name__ == "__main__":
    main()
