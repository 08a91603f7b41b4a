"""The pointer network as the paper has it: frames through a linear layer and a BiLSTM, images through that layer.

Its weights are tied to the vectors that they were trained on, so none ship; `storyreel train --form paper` makes them.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from storyreel.summarizer.attention import MASKED, Attention, context
from storyreel.summarizer.pointer import Decoding, Pointer, Videos, View, video_rows
from storyreel.summarizer.pool import Pool

WIDTH = 256


class Scene(NamedTuple):
    """All that it attends over, which is the same at every step. It begins with the fields of a `View`."""

    frames: Tensor
    frame_keys: Tensor
    frame_keys_for_videos: Tensor
    guides: Tensor  # (B, G, W)
    guide_keys: Tensor
    guide_fit: Tensor  # (B, G, N), each guide's dot product with each frame
    texts: Tensor  # (B, V, T), the (qᵀd)d of Eq. 6
    text_keys: Tensor


class PaperPointer(Pointer):
    def __init__(self, frame_width: int, text_width: int, width: int = WIDTH) -> None:
        super().__init__(width)
        self.image_attention, self.query_attention = Attention(width, width), Attention(text_width, width)
        self.mixing_attention = Attention(width, width)
        self.unify = nn.Sequential(nn.Linear(text_width, width), nn.Tanh(), nn.Linear(width, width))
        self.reduce = nn.Linear(frame_width, width)
        self.frame_encoder = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)

    def begin(self, pool: Pool) -> Scene:
        frames, guides = normalize(self.encode_frames(pool), dim=2), normalize(self.reduce(pool.guides), dim=2)
        return self.scene(self.view(frames), guides, guides @ frames.mT, pool.texts)

    def scene(self, view: View, guides: Tensor, guide_fit: Tensor, texts: Tensor) -> Scene:
        guide_keys, text_keys = self.image_attention.keys(guides), self.query_attention.keys(texts)
        return Scene(*view, guides, guide_keys, guide_fit, texts, text_keys)

    def look(self, pool: Pool, decoding: Decoding) -> tuple[Tensor, Tensor]:
        """It never stops by itself."""
        scene: Scene = decoding.kept
        videos = self.attend_within_videos(pool, View(*scene[: len(View._fields)]), decoding)
        of_video = self.video_attention.distribution(videos.keys, decoding.state, videos.are_open)  # Eq. 4
        by_video = of_video.gather(1, pool.videos) * videos.in_video  # Eq. 2
        return self.mixed(pool, scene, decoding, videos, pad(by_video, (0, 1))), scene.frames

    def mixed(self, pool: Pool, scene: Scene, decoding: Decoding, videos: Videos, by_video: Tensor) -> Tensor:
        """π(a | Y, q, D, I), from video attention's policy (B, N + 1) and those of image and query attention."""
        state = decoding.state
        of_guide = self.image_attention.distribution(scene.guide_keys, state, pool.guides_present)  # Eq. 5
        by_image = torch.where(decoding.available, context(of_guide, scene.guide_fit), MASKED).softmax(dim=1)

        of_text = self.query_attention.distribution(scene.text_keys, state, videos.are_open)  # Eq. 6
        by_query = of_text.gather(1, pool.videos) * videos.in_video

        contexts = (
            context(by_video[:, :-1], scene.frames),
            context(of_guide, scene.guides),
            self.unify(context(of_text, scene.texts)),
        )
        keys = self.mixing_attention.keys(torch.stack(contexts, dim=1))
        mu = self.mixing_attention.distribution(keys, state, decoding.available.new_ones(len(contexts)))  # Eq. 7
        return context(mu, torch.stack([by_video, pad(by_image, (0, 1)), pad(by_query, (0, 1))], dim=1))  # Eq. 1

    def encode_frames(self, pool: Pool) -> Tensor:
        """(B, N, WIDTH). Each video of each pool is one sequence, in order of time."""
        sequences, turns, present = video_rows(pool), pool.turns.flatten(), pool.present.flatten()
        count, longest = pool.texts.shape[0] * pool.texts.shape[1], turns.max().item() + 1
        lengths = turns.new_zeros(count).scatter_add(0, sequences, present.long()).clamp(min=1)
        places = sequences * longest + turns
        reduced = self.reduce(pool.frames).flatten(0, 1) * present[:, None]
        inputs = reduced.new_zeros(count * longest, WIDTH).index_add(0, places, reduced)
        encoded = self.read_both_ways(inputs.view(count, longest, WIDTH), lengths).reshape(-1, WIDTH)
        return (encoded[places] * present[:, None]).view(len(pool.frames), -1, WIDTH)

    def read_both_ways(self, sequences: Tensor, lengths: Tensor) -> Tensor:
        """The BiLSTM: (S, L, WIDTH), (S,) → (S, L, WIDTH)"""
        packed = pack_padded_sequence(sequences, lengths.cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.frame_encoder(packed)[0], batch_first=True)[0]
