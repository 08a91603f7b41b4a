"""The hierarchical pointer network of DeepQAMVS (Eq. 1 to 7).

It is shown each frame's relations (to the query, the guides and the frames chosen so far) and never the frame's own
vector. Weights learned on one archive's vectors would mean nothing on the next; relations mean the same everywhere.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import torch
from safetensors.torch import load
from torch import Tensor, nn

from storyreel.summarizer.attention import MASKED, Attention
from storyreel.summarizer.pool import STATIC_FEATURES, Pool

WIDTH = 32
CHANGING_FEATURES = 6
WEIGHTS_FILE = "policy.safetensors"


@dataclass
class Story:
    """The summary so far, Y(t-1), as its relations to each frame, guide, anchor and video."""

    available: Tensor  # (B, N)
    nearest: Tensor  # (B, N), the similarity to the most similar frame chosen
    to_last: Tensor  # (B, N)
    since_last: Tensor  # (B, N), the position in the video less that of the last frame chosen
    guides_shown: Tensor  # (B, G)
    anchors_shown: Tensor  # (B, A)
    video_uses: Tensor  # (B, V)

    @classmethod
    def empty(cls, pool: Pool) -> "Story":
        by_frame = torch.zeros(pool.present.shape)
        others = (torch.zeros_like(each) for each in (pool.guide_weights, pool.anchor_weights, pool.video_weights))
        return cls(pool.present, by_frame, by_frame, by_frame, *others)

    def adding(self, pool: Pool, picks: Tensor) -> "Story":
        """picks: (B,)"""
        rows = torch.arange(len(picks))
        frame = pool.frames[rows, picks][..., None]
        to_last = (pool.frames @ frame)[..., 0]
        return Story(
            self.available.scatter(1, picks[:, None], False),
            torch.maximum(self.nearest, to_last),
            to_last,
            pool.features[..., 0] - pool.features[rows, picks, :1],
            torch.maximum(self.guides_shown, (pool.guides @ frame)[..., 0]),
            torch.maximum(self.anchors_shown, pool.anchor_similarity[rows, picks]),
            self.video_uses.scatter_add(1, pool.videos[rows, picks][:, None], torch.ones(len(picks), 1)),
        )


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed_frame = nn.Sequential(nn.Linear(STATIC_FEATURES + CHANGING_FEATURES, WIDTH), nn.Tanh())
        self.embed_guide = nn.Sequential(nn.Linear(2, WIDTH), nn.Tanh())
        self.embed_video = nn.Sequential(nn.Linear(2, WIDTH), nn.Tanh())
        self.frame_attention, self.video_attention = Attention(WIDTH), Attention(WIDTH)
        self.image_attention, self.query_attention = Attention(WIDTH), Attention(WIDTH)
        self.mixing_attention = Attention(WIDTH)
        self.unify = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH))
        self.log_sharpness = nn.Parameter(torch.tensor(2.5))
        self.summary_state = nn.LSTMCell(WIDTH, WIDTH)

    def frame_items(self, pool: Pool, story: Story, progress: float) -> Tensor:
        """(B, N, WIDTH)"""
        gains = (pool.anchor_similarity - story.anchors_shown[:, None]).clamp(min=0)
        coverage = (gains @ pool.anchor_weights[..., None])[..., 0] * story.available
        changing = [
            2 * story.nearest,
            2 * story.to_last,
            story.since_last,
            coverage / coverage.amax(dim=1, keepdim=True).clamp(min=1e-6),
            story.video_uses.gather(1, pool.videos).log1p(),
            torch.full_like(coverage, progress),
        ]
        return self.embed_frame(torch.cat([pool.features, torch.stack(changing, dim=2)], dim=2))

    def guide_items(self, pool: Pool, story: Story) -> Tensor:
        """(B, G, WIDTH)"""
        return self.embed_guide(torch.stack([pool.guide_weights, 2 * story.guides_shown], dim=2))

    def video_items(self, pool: Pool, story: Story) -> Tensor:
        """(B, V, WIDTH), the (qᵀd)d of Eq. 6"""
        features = torch.stack([pool.video_weights, story.video_uses.log1p()], dim=2)
        return pool.video_weights[..., None] * self.embed_video(features)

    def distribution(self, pool: Pool, story: Story, items: Tensor, state: Tensor) -> Tensor:
        """π(a | Y, q, D, I): (B, N)"""
        count = pool.video_weights.shape[1]
        open_videos = torch.zeros_like(pool.video_weights).scatter_add(1, pool.videos, story.available.float()) > 0

        in_video, contexts = self.frame_attention.within_groups(
            items, state, story.available, pool.videos, count
        )  # Eq. 3
        of_video, video_context = self.video_attention(contexts, state, open_videos)  # Eq. 4
        by_video = of_video.gather(1, pool.videos) * in_video  # Eq. 2

        of_guide, image_context = self.image_attention(
            self.guide_items(pool, story), state, pool.guide_weights > 0
        )  # Eq. 5
        fit = (pool.frames @ (of_guide[:, None] @ pool.guides).mT)[..., 0]
        by_image = (self.log_sharpness.exp() * fit).masked_fill(~story.available, MASKED).softmax(dim=1)

        of_text, query_context = self.query_attention(self.video_items(pool, story), state, open_videos)  # Eq. 6
        by_query = of_text.gather(1, pool.videos) * in_video

        contexts = torch.stack([video_context, image_context, self.unify(query_context)], dim=1)
        mu, _ = self.mixing_attention(contexts, state, torch.ones(contexts.shape[:2], dtype=torch.bool))  # Eq. 7
        return (mu[:, None] @ torch.stack([by_video, by_image, by_query], dim=1))[:, 0]  # Eq. 1

    def forward(self, pool: Pool, length: int, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        """Picks (B, length) and their log-probability (B,): sampled with a generator, and else the likeliest."""
        story, rows = Story.empty(pool), torch.arange(len(pool.frames))
        state = memory = torch.zeros(len(rows), WIDTH)
        picks, log_probability = [], torch.zeros(len(rows))
        for step in range(length):
            items = self.frame_items(pool, story, step / length)
            chances = self.distribution(pool, story, items, state)
            pick = torch.multinomial(chances, 1, generator=generator)[:, 0] if generator else chances.argmax(dim=1)
            picks.append(pick)
            log_probability = log_probability + chances[rows, pick].log()
            state, memory = self.summary_state(items[rows, pick], (state, memory))
            story = story.adding(pool, pick)
        return torch.stack(picks, dim=1), log_probability


@cache
def shipped_policy() -> Policy:
    with torch.device("meta"):  # Leaves the caller's random numbers alone.
        policy = Policy()
    policy.load_state_dict(load((files("storyreel.summarizer") / WEIGHTS_FILE).read_bytes()), assign=True)
    return policy.eval()
