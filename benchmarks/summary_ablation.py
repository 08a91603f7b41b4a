"""What each attention and each reward does: a policy is trained without it, and judged on new simulated pools."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from storyreel.summarizer import pool as features
from storyreel.summarizer.policies import new_policy
from storyreel.summarizer.rewards import DEFAULT_BETAS, Betas, Task
from storyreel.summarizer.simulation import simulate, train_on_simulation

STEPS = 400
# An attention's evidence is among the frames' features too, so taking it away means hiding those as well.
EVIDENCE = {
    "video attention": [],
    "image attention": [features.TO_GUIDES, features.TO_IMAGES, features.VIDEO_TO_IMAGES],
    "query attention": [features.MATCH, features.VIDEO_MATCH, features.RELEVANCE, features.RANK],
}
VARIANTS = [
    "untrained",
    "whole",
    *EVIDENCE,
    *(f"{name} and its evidence" for name in list(EVIDENCE)[1:]),
    *Betas._fields,
]


def judge(variant: str) -> str:
    torch.set_num_threads(1)
    policy = new_policy("default", 0, 0)
    policy.parts = tuple(not variant.startswith(name) for name in EVIDENCE)
    if variant.endswith("evidence"):
        see, hidden = policy.see, torch.tensor(EVIDENCE[variant.partition(" and")[0]])
        policy.see = lambda pool, *rest: see(replace(pool, features=pool.features.index_fill(2, hidden, 0)), *rest)
    if variant != "untrained":
        train_on_simulation(
            policy, STEPS, 0, DEFAULT_BETAS._replace(**{variant: 0} if variant in Betas._fields else {})
        )
    random = np.random.default_rng(999)
    task = Task.stack([simulate(random, 12) for _ in range(2000)])
    with torch.no_grad():
        picks, _ = policy(task.pool, 8)
    figures = [task.reward(picks).mean(), *task.rewards(picks).mean(dim=0), task.on_topic.gather(1, picks).mean()]
    name = variant if variant in ("untrained", "whole") else f"no {variant.replace('_', ' ')}"
    return f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |"


if __name__ == "__main__":
    print(f"| | reward | {' | '.join(Betas._fields)} | on topic |")
    with ProcessPoolExecutor() as processes:
        for row in processes.map(judge, VARIANTS):
            print(row, flush=True)
