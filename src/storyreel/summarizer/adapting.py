"""Adapts a pointer network to one archive, with no labels: the rewards are all that it learns from."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from storyreel.core.paths import replacing
from storyreel.core.records import Form, TrainingReport
from storyreel.summarizer.plot import reward_plot
from storyreel.summarizer.pointer import Pointer
from storyreel.summarizer.policies import new_policy, policy_in
from storyreel.summarizer.pool import Frames, make_pool
from storyreel.summarizer.reinforce import POOLS, Reinforce
from storyreel.summarizer.rewards import DEFAULT_BETAS, PAPER_BETAS, Betas, Task, unlabelled_task
from storyreel.summarizer.training import LEAST_FRAMES, OnStep, Training, digest
from storyreel.summarizer.weights import current_file, trained_file

HELD_OUT_EVERY = 5
LENGTHS, JUDGED_LENGTH = (3, 11), 8
# The default form starts from weights that are already good, and is only nudged.
LEARNING_RATES: dict[Form, float] = {"default": 3e-4, "paper": 1e-3}
PAPER_POOLS, PAPER_VIDEOS = 4, 10
VIDEO_SHARE = 0.75
CHECKPOINT_STEPS = 20
# What Adam keeps for each of the policy's parameters.
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def adapt(training: Training, progress: OnStep) -> TrainingReport:
    form, queries = training.form, training.queries
    is_paper, file = form == "paper", trained_file(training.archive, form)
    betas, pools = (PAPER_BETAS, PAPER_POOLS) if is_paper else (DEFAULT_BETAS, POOLS)
    held_out = queries[::HELD_OUT_EVERY]
    exam = Task.stack([task_of(training.examples[query], form) for query in held_out])
    taught = [training.examples[query] for query in queries if query not in held_out]
    is_new = is_paper and not file.exists()  # That form has no weights to start from, or to fall back on.
    if is_new:
        policy = new_policy(form, taught[0].vectors.shape[1], taught[0].texts.shape[1], training.seed)
    else:
        policy = policy_in(current_file(training.archive, form))
    before = judge(policy.to(training.device), exam, betas)

    trainer = Reinforce(policy, betas, LEARNING_RATES[form], training.steps, training.seed)
    checkpoint = Checkpoint(file.with_suffix(".checkpoint"), digest(repr((queries, training.steps, training.seed))))
    history = checkpoint.restore(trainer)
    for step in range(len(history), training.steps):
        random = np.random.default_rng([training.seed, step])
        length, drawn = int(random.integers(*LENGTHS)), random.integers(len(taught), size=pools)
        tasks = [task_of(some_videos(taught[number], form, random), form) for number in drawn]
        history.append(trainer.step(step, tasks, length))
        if len(history) % CHECKPOINT_STEPS == 0:
            checkpoint.save(trainer, history)
        progress(len(history), history[-1])

    after, plot = judge(policy, exam, betas), file.with_name(f"{form}-rewards.svg")
    if kept := after > before or is_new:
        write_whole(file, save({name: each.cpu() for name, each in policy.state_dict().items()}))
    write_whole(plot, reward_plot(history, before, after).encode())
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


def task_of(frames: Frames, form: Form) -> Task:
    return unlabelled_task(make_pool(frames), as_in_paper=form == "paper")


def some_videos(frames: Frames, form: Form, random: np.random.Generator) -> Frames:
    """A random set of the videos: as in the paper, few queries then give many pools."""
    videos = random.permutation(np.unique(frames.videos))
    frames_so_far = np.cumsum([(frames.videos == video).sum() for video in videos])
    enough = int(np.searchsorted(frames_so_far, LEAST_FRAMES)) + 1
    usual = PAPER_VIDEOS if form == "paper" else int(VIDEO_SHARE * len(videos))
    return frames.only(np.isin(frames.videos, videos[: max(enough, usual)]))


def judge(policy: Pointer, exam: Task, betas: Betas) -> float:
    with torch.no_grad():
        picks, _ = policy(exam.pool, JUDGED_LENGTH)
    return round(float(exam.reward(picks.cpu().numpy(), betas).mean()), 5)


@dataclass(frozen=True)
class Checkpoint:
    """`run` tells one training from another."""

    file: Path
    run: str

    def save(self, trainer: Reinforce, history: list[float]) -> None:
        tensors = {f"policy/{name}": each for name, each in trainer.policy.state_dict().items()}
        for number, state in trainer.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": each for name, each in state.items()}
        about = {"run": self.run, "history": json.dumps(history)}
        write_whole(self.file, save({name: each.cpu() for name, each in tensors.items()}, about))

    def restore(self, trainer: Reinforce) -> list[float]:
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
    file.parent.mkdir(exist_ok=True)
    with replacing(file) as draft, draft.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
