"""Policy gradients: the paper's REINFORCE for its form, and a sum over every choice for the default form."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from storyreel.summarizer.pointer import Pointer
from storyreel.summarizer.relational_form import RelationalPointer
from storyreel.summarizer.rewards import PAPER_BETAS, Task, betas_at
from storyreel.summarizer.worth import Lesson

ROLLOUTS = 8
WEIGHT_DECAY, LONGEST_GRADIENT = 1e-5, 1.0
# In units of reward. It keeps the policy trying its second choices, and fades, since an answer takes only the first.
ENTROPY_WORTH = 0.1
# A belief with small weights carries better from one kind of archive to another.
SIMPLICITY_WORTH = 0.0006
# From a policy, its tasks, a length, a source of chance and the progress of training: a loss, and the mean reward.
type Objective = Callable[[Any, list[Any], int, torch.Generator, float], tuple[Tensor, float]]


def reinforce(
    policy: Pointer, tasks: list[Task], length: int, generator: torch.Generator, progress: float
) -> tuple[Tensor, float]:
    """The reward that it reports is under the final weights, so that the two phases compare."""
    task = Task.stack(tasks, ROLLOUTS)
    picks, policies = policy(task.pool, length, generator)
    log_probability = policies.gather(2, picks[..., None])[..., 0].log().sum(dim=1)
    rewards = torch.as_tensor(task.rewards(picks.cpu().numpy()), device=picks.device)
    gains = (rewards @ rewards.new_tensor(betas_at(PAPER_BETAS, progress))).view(len(tasks), ROLLOUTS)
    # Each rollout is measured against the others on its pool, since pools differ far more than rollouts do.
    advantages = gains - (gains.sum(dim=1, keepdim=True) - gains) / (ROLLOUTS - 1)
    loss = -(advantages.flatten() / (advantages.std() + 1e-8) * log_probability).mean() / length
    return loss, float((rewards @ rewards.new_tensor(PAPER_BETAS)).mean())


def expected_gain(
    policy: RelationalPointer, lessons: list[Lesson], length: int, generator: torch.Generator, progress: float
) -> tuple[Tensor, float]:
    """A lesson tells what every choice would have gained, so the gradient needs no sample of them, and is steadier."""
    lesson = Lesson.stack(lessons)
    picks, policies = policy(lesson.pool, length, generator)
    gains = torch.as_tensor(lesson.gains(picks.cpu().numpy()), device=picks.device)
    expected = (policies * gains).sum(dim=2).mean()
    entropy = -(policies * policies.clamp(min=1e-9).log()).sum(dim=2).mean()
    loss = belief_loss(policy, lesson) - expected - ENTROPY_WORTH * (1 - progress) * entropy
    return loss, float(expected.detach())


def belief_loss(policy: RelationalPointer, lesson: Lesson) -> Tensor:
    features, on_topic, present = (
        torch.as_tensor(each, device=policy.stop_key.device)
        for each in (lesson.pool.features, lesson.on_topic, lesson.pool.present)
    )
    error = binary_cross_entropy_with_logits(policy.log_odds(features)[present], on_topic[present])
    size = sum(each.square().sum() for each in policy.believe.parameters() if each.ndim > 1)
    return error + SIMPLICITY_WORTH * size


class Trainer:
    """A step depends only on its number, the seed and the optimiser's state, so a run can be resumed exactly."""

    def __init__(self, policy: Pointer, objective: Objective, learning_rate: float, steps: int, seed: int) -> None:
        self.policy, self._objective, self._rate, self._steps, self._seed = (
            policy,
            objective,
            learning_rate,
            steps,
            seed,
        )
        self.optimiser = torch.optim.Adam(policy.parameters(), learning_rate, weight_decay=WEIGHT_DECAY)

    def step(self, number: int, tasks: list[Any], length: int) -> float:
        """Returns the mean reward."""
        device, progress = next(self.policy.parameters()).device, number / self._steps
        generator = torch.Generator(device).manual_seed(self._seed << 32 | number)
        with torch.enable_grad():
            loss, reward = self._objective(self.policy, tasks, length, generator, progress)
            self.optimiser.zero_grad()
            loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), LONGEST_GRADIENT)
        self.optimiser.param_groups[0]["lr"] = self._rate * (1 + math.cos(math.pi * progress)) / 2
        self.optimiser.step()
        return reward
