"""The archive's link model: its mean vectors and, given enough speech, a BiDNN. It is refitted as the archive grows."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from safetensors.numpy import load, save

from storyreel.records import Floats
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import Reader, reading
from storyreel.store.writer import Writer
from storyreel.vectors import unit

if TYPE_CHECKING:
    from torch import Tensor

    from storyreel.linker.bidnn import BiDNN

NAME = "link model"
REFIT_GROWTH = 1.25
MOST_SEGMENTS = 20_000
LEAST_PAIRS = 8
# With this many pairs the BiDNN gets half its full say. With few it has only learned them by heart.
HALF_TRUST_PAIRS = 200
CENTRING_PRIOR = 2


class Pairs(NamedTuple):
    """Speech and picture vectors, row by row. Zeros stand for a missing modality."""

    speech: Floats
    pictures: Floats


@dataclass(frozen=True)
class LinkModel:
    tensors: dict[str, Floats]

    @property
    def trust(self) -> float:
        pairs = float(self.tensors["pairs"][0]) if "a1.weight" in self.tensors else 0.0
        return pairs / (pairs + HALF_TRUST_PAIRS)

    def centred(self, pairs: Pairs) -> Pairs:
        """What all of an archive's vectors share says nothing about which two belong together."""
        means = (self.tensors.get(f"mean_{name}", 0) for name in Pairs._fields)
        return Pairs(
            *(unit((rows - mean) * rows.any(axis=1, keepdims=True)) for rows, mean in zip(pairs, means, strict=True))
        )

    def embed(self, centred: Pairs) -> Floats:
        import torch

        with torch.inference_mode():
            return unit(self._network.embed(*standardised(centred)).numpy())

    def translate(self, centred: Pairs) -> Pairs:
        """The speech that would go with each picture, and the picture with each speech, as centred unit rows."""
        import torch

        network, (x1, x2) = self._network, standardised(centred)
        with torch.inference_mode():
            speech = network.to_speech(network.picture_code(x2)) * x2.any(dim=1, keepdim=True)
            pictures = network.to_picture(network.speech_code(x1)) * x1.any(dim=1, keepdim=True)
        return Pairs(unit(speech.numpy()), unit(pictures.numpy()))

    @cached_property
    def _network(self) -> "BiDNN":
        import torch

        from storyreel.linker.bidnn import BiDNN

        with torch.device("meta"):  # Leaves the caller's random numbers alone.
            network = BiDNN(len(self.tensors["mean_speech"]), len(self.tensors["mean_pictures"]))
        network.load_state_dict({name: torch.tensor(self.tensors[name]) for name in network.state_dict()}, assign=True)
        return network


def standardised(centred: Pairs) -> list["Tensor"]:
    """Scaled so that a component has variance 1 on average."""
    import torch

    return [torch.from_numpy(rows * np.float32(np.sqrt(rows.shape[1]))) for rows in centred]


def load_link_model(reader: Reader) -> LinkModel:
    def read(_: object) -> LinkModel:
        data = reader.value("SELECT data FROM derived WHERE name = ?", NAME)
        return LinkModel(load(data) if data else {})

    return reader.cached(NAME, reader.value("SELECT token FROM derived WHERE name = ?", NAME) or "", read)


def refit_if_due(folder: ArchiveFolder, *, force: bool = False) -> None:
    """Queries go on with the old model until the new one is committed."""
    with reading(folder) as reader:
        sizes = [
            int(reader.value("SELECT total(count) FROM blocks WHERE kind = ?", kind))
            for kind in ("segment_pictures", "passages")
        ]
        token = reader.value("SELECT token FROM derived WHERE name = ?", NAME) or "0 0"
        changes = zip(sizes, map(int, token.split()), strict=False)
        if not force and all(max(now, then) <= REFIT_GROWTH * min(now, then) for now, then in changes):
            return
        pairs, videos = sample_segments(reader)
    tensors = fit(pairs, with_bidnn=videos > 1)
    Writer(folder).put_derived(NAME, f"{sizes[0]} {sizes[1]} {reader.generation}", save(tensors))


def sample_segments(reader: Reader) -> tuple[Pairs, int]:
    """In order of content id, so that the model does not depend on which file finished first."""
    query = "SELECT number FROM videos WHERE number IN (SELECT video FROM files) ORDER BY id"
    videos = np.array(reader.connection.execute(query).fetchall(), np.int64).reshape(-1)
    counts = reader.vectors("segment_pictures").counts(videos)
    owners = np.repeat(videos, counts)
    numbers = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    rows = np.random.default_rng(0).permutation(len(owners))[:MOST_SEGMENTS]
    speech, pictures = (
        reader.vectors(kind).rows(owners[rows], numbers[rows]) for kind in ("segment_speech", "segment_pictures")
    )
    return Pairs(speech, pictures), len(videos)


def fit(pairs: Pairs, *, with_bidnn: bool = True) -> dict[str, Floats]:
    tensors: dict[str, Floats] = {
        f"mean_{name}": (rows.sum(axis=0) / (rows.any(axis=1).sum() + CENTRING_PRIOR)).astype(np.float32)
        for name, rows in pairs._asdict().items()
    }
    whole = pairs.speech.any(axis=1) & pairs.pictures.any(axis=1)
    if with_bidnn and whole.sum() >= LEAST_PAIRS:
        from storyreel.linker.bidnn import fit_bidnn

        speech, pictures = standardised(LinkModel(tensors).centred(Pairs(pairs.speech[whole], pairs.pictures[whole])))
        tensors |= {name: weights.numpy() for name, weights in fit_bidnn(speech, pictures).state_dict().items()}
        tensors["pairs"] = np.array([whole.sum()], np.float32)
    return tensors
