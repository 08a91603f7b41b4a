"""Adapts a pointer network to one archive, with no labels."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from storyreel.core.paths import replacing, writing_durably
from storyreel.core.records import Form, TrainingReport
from storyreel.summarizer.frames import Frames
from storyreel.summarizer.gradients import Objective, Trainer, expected_gain, reinforce
from storyreel.summarizer.hiding import lesson_from
from storyreel.summarizer.plot import reward_plot
from storyreel.summarizer.pointer import Pointer
from storyreel.summarizer.policies import new_policy, policy_in
from storyreel.summarizer.pool import make_pool
from storyreel.summarizer.rewards import PAPER_BETAS, Task, unlabelled_task
from storyreel.summarizer.training import LEAST_FRAMES, OnStep, Training, digest
from storyreel.summarizer.weights import current_file, trained_file
from storyreel.summarizer.worth import Lesson

HELD_OUT_EVERY = 5
LENGTHS, JUDGED_LENGTH = (3, 11), 8
PAPER_VIDEOS = 10
CHECKPOINT_STEPS = 20
# What Adam keeps for each of the policy's parameters.
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Course(NamedTuple):
    """How a form is taught: `exercise` makes a task of a query's frames, and `judge` gives a policy's mean reward."""

    objective: Objective
    learning_rate: float
    tasks_a_step: int
    exercise: Callable[[Frames, np.random.Generator], Any]
    judge: Callable[[Pointer, list[Frames]], float]


def paper_exercise(frames: Frames, random: np.random.Generator) -> Task:
    """A random set of the videos: as in the paper, few queries then give many pools."""
    frames = frames.only(frames.are_matches)
    videos = random.permutation(np.unique(frames.videos))
    frames_so_far = np.cumsum([(frames.videos == video).sum() for video in videos])
    enough = int(np.searchsorted(frames_so_far, LEAST_FRAMES)) + 1
    return paper_task(frames.only(np.isin(frames.videos, videos[: max(enough, PAPER_VIDEOS)])))


def paper_task(frames: Frames) -> Task:
    return unlabelled_task(make_pool(frames.only(frames.are_matches)), as_in_paper=True)


def judge_as_in_paper(policy: Pointer, examples: list[Frames]) -> float:
    exam = Task.stack(list(map(paper_task, examples)))
    with torch.no_grad():
        picks, _ = policy(exam.pool, JUDGED_LENGTH)
    return round(float(exam.reward(picks.cpu().numpy(), PAPER_BETAS).mean()), 5)


def judge_by_hiding(policy: Pointer, examples: list[Frames]) -> float:
    exam = Lesson.stack(list(map(lesson_from, examples)))
    with torch.no_grad():
        picks, policies = policy(exam.pool, JUDGED_LENGTH)
    return round(float(exam.reward(picks.cpu().numpy(), policies.cpu().numpy()).mean()), 5)


COURSES: dict[Form, Course] = {
    # It starts from weights that are already good, and is only nudged.
    "default": Course(expected_gain, 3e-4, 12, lambda frames, _: lesson_from(frames), judge_by_hiding),
    "paper": Course(reinforce, 1e-3, 4, paper_exercise, judge_as_in_paper),
}


def adapt(training: Training, progress: OnStep) -> TrainingReport:
    form, queries = training.form, training.queries
    course, file, held_out = COURSES[form], trained_file(training.archive, form), queries[::HELD_OUT_EVERY]
    exam = [training.examples[query] for query in held_out]
    taught = [training.examples[query] for query in queries if query not in held_out]
    is_new = form == "paper" and not file.exists()  # That form has no weights to start from, or to fall back on.
    if is_new:
        policy = new_policy(form, taught[0].vectors.shape[1], taught[0].texts.shape[1], training.seed)
    else:
        policy = policy_in(current_file(training.archive, form))
    before = course.judge(policy.to(training.device), exam)

    trainer = Trainer(policy, course.objective, course.learning_rate, training.steps, training.seed)
    checkpoint = Checkpoint(file.with_suffix(".checkpoint"), digest(repr((queries, training.steps, training.seed))))
    history = checkpoint.restore(trainer)
    for step in range(len(history), training.steps):
        random = np.random.default_rng([training.seed, step])
        length, drawn = int(random.integers(*LENGTHS)), random.integers(len(taught), size=course.tasks_a_step)
        tasks = [course.exercise(taught[number], random) for number in drawn]
        history.append(trainer.step(step, tasks, length))
        if len(history) % CHECKPOINT_STEPS == 0:
            checkpoint.save(trainer, history)
        progress(len(history), history[-1])

    after, plot = course.judge(policy, exam), file.with_name(f"{form}-rewards.svg")
    if kept := after > before or is_new:
        write_whole(file, save({name: each.cpu() for name, each in policy.state_dict().items()}))
    write_whole(plot, reward_plot(history, before, after, has_phases=form == "paper").encode())
    checkpoint.file.unlink(missing_ok=True)
    return TrainingReport(
        form=form,
        steps=training.steps,
        queries=len(taught),
        held_out=len(held_out),
        before=before,
        after=after,
        kept=kept,
        device=training.device,
        plot=plot,
    )


@dataclass(frozen=True)
class Checkpoint:
    """`run` tells one training from another."""

    file: Path
    run: str

    def save(self, trainer: Trainer, history: list[float]) -> None:
        tensors = {f"policy/{name}": each for name, each in trainer.policy.state_dict().items()}
        for number, state in trainer.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": each for name, each in state.items()}
        about = {"run": self.run, "history": json.dumps(history)}
        write_whole(self.file, save({name: each.cpu() for name, each in tensors.items()}, about))

    def restore(self, trainer: Trainer) -> list[float]:
        """Returns the rewards of the steps already taken."""
        try:
            with safe_open(self.file, "pt") as saved:
                about = saved.metadata()
                if about["run"] != self.run:
                    return []
                weights = {name: saved.get_tensor(f"policy/{name}") for name in trainer.policy.state_dict()}
                state = {
                    number: {name: saved.get_tensor(f"{number}/{name}").clone() for name in ADAM_STATE}
                    for number, _ in enumerate(trainer.policy.parameters())
                }
        except OSError, SafetensorError:
            return []
        trainer.policy.load_state_dict(weights)
        trainer.optimiser.load_state_dict(trainer.optimiser.state_dict() | {"state": state})
        return json.loads(about["history"])


def write_whole(file: Path, data: bytes) -> None:
    with replacing(file) as draft, writing_durably(draft) as stream:
        stream.write(data)
