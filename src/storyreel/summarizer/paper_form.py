"""The pointer network as the paper has it: frames through a linear layer and a BiLSTM, images through that layer.

Its weights are tied to the vectors that they were trained on, so none ship; `storyreel train --form paper` makes them.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from storyreel.summarizer.pointer import Pointer, View
from storyreel.summarizer.pool import POSITION, Pool

WIDTH = 256


class PaperPointer(Pointer):
    def __init__(self, frame_width: int, text_width: int) -> None:
        super().__init__(WIDTH, text_width)
        self.reduce = nn.Linear(frame_width, WIDTH)
        self.frame_encoder = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)

    def begin(self, pool: Pool) -> View:
        frames, guides = normalize(self.encode_frames(pool), dim=2), normalize(self.reduce(pool.guides), dim=2)
        return self.view(frames, guides, pool.texts, guides @ frames.mT)

    def see(self, pool: Pool, kept: View, available: Tensor, progress: float) -> View:
        return kept

    def encode_frames(self, pool: Pool) -> Tensor:
        """(B, N, WIDTH). Each video of each pool is one sequence, in order of time."""
        batch, frame = pool.present.nonzero(as_tuple=True)
        sequence = batch * pool.video_weights.shape[1] + pool.videos[batch, frame]
        order = pool.features[batch, frame, POSITION].argsort(stable=True)
        order = order[sequence[order].argsort(stable=True)]
        batch, frame = batch[order], frame[order]
        _, row, lengths = sequence[order].unique_consecutive(return_inverse=True, return_counts=True)
        step = torch.arange(len(row), device=row.device) - (lengths.cumsum(0) - lengths)[row]

        inputs = pool.frames.new_zeros(len(lengths), int(lengths.max()), WIDTH)
        inputs[row, step] = self.reduce(pool.frames[batch, frame])
        packed, _ = self.frame_encoder(
            pack_padded_sequence(inputs, lengths.cpu(), batch_first=True, enforce_sorted=False)
        )
        encoded = pool.frames.new_zeros(*pool.present.shape, WIDTH)
        encoded[batch, frame] = pad_packed_sequence(packed, batch_first=True)[0][row, step]
        return encoded
