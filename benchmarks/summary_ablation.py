"""What each part of the default form does: a policy is trained without it, and judged on new simulated pools."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from storyreel.summarizer.features import Features, column
from storyreel.summarizer.paper_form import PaperPointer
from storyreel.summarizer.pretraining import LENGTH, train_on_simulation
from storyreel.summarizer.relational_form import WIDTH, RelationalPointer
from storyreel.summarizer.simulation import simulate
from storyreel.summarizer.worth import Lesson, are_taken

STEPS, POOLS = 300, 1000


class WithMixing(RelationalPointer):
    """With the paper's image and query attention, Eq. 5 to 7, over the same kind of relations."""

    def __init__(self) -> None:
        super().__init__()
        self.paper = PaperPointer(1, WIDTH, WIDTH)
        self.embed_guide, self.embed_video = torch.nn.Linear(1, WIDTH), torch.nn.Linear(1, WIDTH)
        # A softmax over cosines is almost flat without a temperature.
        self.log_sharpness = torch.nn.Parameter(torch.tensor(2.5))

    def look(self, pool, decoding):
        view = self.see(decoding.kept)
        videos, fit = self.attend_within_videos(pool, view, decoding), pool.guides @ pool.frames.mT
        shown = (fit * (pool.present & ~decoding.available)[:, None]).amax(dim=2, keepdim=True)
        shortfalls = torch.zeros_like(videos.keys[..., 0]).scatter_reduce(
            1, pool.videos, pool.features[..., column("video_shortfall")].exp() * pool.present, "amax"
        )
        guides, texts = self.embed_guide(shown).tanh(), self.embed_video(shortfalls[..., None]).tanh()
        scene = self.paper.scene(view, guides, self.log_sharpness.exp() * fit, texts)
        return self.paper.mixed(pool, scene, decoding, videos, self.choose(pool, videos, decoding.state)), view.frames


def without_features(*names: str) -> RelationalPointer:
    policy, shown = RelationalPointer(), torch.tensor([float(name not in names) for name in Features._fields])
    policy.believe.register_forward_pre_hook(lambda _, inputs: inputs[0] * shown)
    return policy


def without_story() -> RelationalPointer:
    policy = RelationalPointer()
    policy.note = lambda pool, kept, picks: kept
    return policy


def without_video_attention() -> RelationalPointer:
    """Every open video, and stopping, is as likely as any other."""
    policy = RelationalPointer()
    policy.video_attention.w1.weight.requires_grad_(False).zero_()
    return policy


VARIANTS = {
    "whole": RelationalPointer,
    "with image and query attention": WithMixing,
    "no video attention, and so no judgement of when to stop": without_video_attention,
    "no relations to the summary so far": without_story,
    "no strengths by track": lambda: without_features("seen", "seen_shortfall", "stands_out", "said", "written"),
    "no linker's code": lambda: without_features("shared_subject", "subject_to_guides"),
    "no likeness or nearness to other matches": lambda: without_features("like_the_best", "shortfall_beside_it"),
    "no guides": lambda: without_features("to_guides", "video_to_guides", "subject_to_guides"),
}


def judge(variant: str) -> str:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    train_on_simulation(policy := VARIANTS[variant](), STEPS, 0)
    random = np.random.default_rng(999)
    lesson = Lesson.stack([simulate(random, LENGTH) for _ in range(POOLS)])
    with torch.no_grad():
        picks, policies = (each.numpy() for each in policy(lesson.pool, LENGTH))
    taken = are_taken(policies)
    on_topic = (np.take_along_axis(lesson.on_topic, picks, axis=1) * taken).sum() / max(taken.sum(), 1)
    reward, unstopped = lesson.reward(picks, policies).mean(), lesson.reward(picks).mean()
    return f"| {variant} | {reward:.3f} | {unstopped:.3f} | {on_topic:.3f} | {taken.sum(axis=1).mean():.1f} |"


if __name__ == "__main__":
    print("| | reward | if it may not stop | on topic | clips |")
    with ProcessPoolExecutor() as processes:
        for row in processes.map(judge, VARIANTS):
            print(row, flush=True)
