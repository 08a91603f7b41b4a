"""The traced network beside torch and the literal equations of tests/literal.py, and how it grows with the pool."""

import resource

import torch
from common import medians, seconds

from storyreel.summarizer.policies import new_policy, shipped_policy, weights_of
from storyreel.summarizer.pool import make_pool
from storyreel.summarizer.traced import TracedPointer

# isort: split
import literal  # After common, which puts tests/ on the path.
from pools import frames_of, unstopping

WIDTH, TEXT_WIDTH, LENGTH = 1152, 384, 60
inference = torch.inference_mode()
inference.__enter__()


def frames(count: int):
    return frames_of([11] * (count // 11), images=16, width=WIDTH, text_width=TEXT_WIDTH)


def picks_of(traced: TracedPointer, pool) -> list[int]:
    """It is not let stop, so that every side does the same work."""
    return traced(pool, LENGTH, (), unstopping(pool))


pool = make_pool(frames(1100))
for form, policy in (("paper", new_policy("paper", WIDTH, TEXT_WIDTH)), ("default", shipped_policy())):
    traced = TracedPointer(form, weights_of(policy))
    calls = {
        "traced": lambda traced=traced: picks_of(traced, pool),
        "torch": lambda policy=policy: policy(pool, LENGTH)[0][0].tolist(),
        "literal": lambda policy=policy: literal.decode(policy, pool, LENGTH)[0],
    }
    assert calls["traced"]() == calls["torch"]() == calls["literal"]()
    times = ", ".join(f"{name} {1000 * each:.0f} ms" for name, each in medians(calls, repeats=15).items())
    print(f"{form} form, 60 of 1,100 frames: {times}")

shipped = TracedPointer("default", weights_of(shipped_policy()))
for count in (10_000, 30_000, 100_000):
    given = frames(count)
    taken = seconds(lambda given=given: picks_of(shipped, make_pool(given)))
    print(f"{count:,} frames: {taken:.2f} s, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
