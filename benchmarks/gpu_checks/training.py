"""Both forms of the pointer network, trained on each device, and interrupted once on the GPU."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pools import frames_of

from storyreel.summarizer.adapting import CHECKPOINT_STEPS
from storyreel.summarizer.policies import policy_in
from storyreel.summarizer.training import Training
from storyreel.summarizer.weights import current_file

STEPS, QUERIES, FRAMES, VIDEOS = 40, 20, 150, 25


def interrupt(step: int, reward: float) -> None:
    if step > CHECKPOINT_STEPS:
        raise InterruptedError


def run(training: Training):
    """Gives the report, the steps' rewards and the median time of a step."""
    rewards, times = {}, []
    training.archive.mkdir(exist_ok=True)

    def note(step: int, reward: float) -> None:
        rewards[step] = reward
        times.append(time.perf_counter())

    return training.run(note), rewards, np.median(np.diff(times))


def check(work):
    examples = {
        f"query {number}": frames_of([FRAMES // VIDEOS] * VIDEOS, number, width=768, text_width=384)
        for number in range(QUERIES)
    }
    for form in ("default", "paper"):
        training = Training(work / f"{form}-cuda", examples, form, STEPS, 0, "cuda")
        gpu, rewards, gpu_step = run(training)
        cpu, _, cpu_step = run(replace(training, archive=work / f"{form}-cpu", device="cpu"))
        assert (
            gpu.device == "cuda" and np.isfinite(list(rewards.values())).all() and abs(gpu.before - cpu.before) < 0.01
        )
        assert all(
            each.isfinite().all() and each.is_cpu
            for each in policy_in(current_file(training.archive, form)).parameters()
        )

        (training := replace(training, archive=work / f"{form}-resumed")).archive.mkdir()
        with suppress(InterruptedError):
            training.run(interrupt)
        _, resumed, _ = run(training)
        drift = max(abs(reward - rewards[step]) for step, reward in resumed.items())
        assert min(resumed) == CHECKPOINT_STEPS + 1 and drift < 0.02, drift
        yield (
            f"{form} form: {1000 * gpu_step:.0f} ms a step (CPU {1000 * cpu_step:.0f}); held-out reward "
            f"{gpu.before:.3f} → {gpu.after:.3f} (CPU {cpu.before:.3f} → {cpu.after:.3f}); "
            f"a resumed run's rewards are within {drift:.4f}"
        )
