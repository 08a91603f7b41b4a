"""Makes the shipped weights: `python -m storyreel.summarizer.pretraining`"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from storyreel.summarizer.gradients import Trainer, expected_gain
from storyreel.summarizer.pointer import Pointer
from storyreel.summarizer.policies import new_policy
from storyreel.summarizer.simulation import simulate
from storyreel.summarizer.weights import SHIPPED_FILE

STEPS, LEARNING_RATE, LENGTH = 800, 5e-3, 12
POOLS_A_STEP, NEW_POOLS_A_STEP = 32, 6


def train_on_simulation(policy: Pointer, steps: int, seed: int) -> list[float]:
    """Returns the mean reward at each step. A pool takes longer to make than to learn from, so each is used again."""
    trainer, random = Trainer(policy, expected_gain, LEARNING_RATE, steps, seed), np.random.default_rng(seed)
    lessons = [simulate(random, LENGTH) for _ in range(NEW_POOLS_A_STEP * steps)]
    batches = random.integers(len(lessons), size=(steps, POOLS_A_STEP))
    return [trainer.step(step, [lessons[each] for each in batch], LENGTH) for step, batch in enumerate(batches)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=SHIPPED_FILE)
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # The order of sums, and so the weights, would depend on the number of cores.
    policy = new_policy("default", 0, 0, arguments.seed)
    history = train_on_simulation(policy, arguments.steps, arguments.seed)
    save_file(policy.state_dict(), arguments.out)
    print(f"mean reward {np.mean(history[:20]):.3f} at first, {np.mean(history[-100:]):.3f} at last")


if __name__ == "__main__":
    main()
