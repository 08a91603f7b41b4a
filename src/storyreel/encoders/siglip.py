"""SigLIP 2: pictures and queries as unit vectors in one space."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from storyreel.encoders.files import ModelFiles
from storyreel.encoders.graphs import siglip_text, siglip_vision
from storyreel.encoders.runtime import Network, processor_name, save_graph
from storyreel.encoders.weights import TokenTable, open_weights
from storyreel.errors import ModelError
from storyreel.records import Floats, Pixels
from storyreel.vectors import unit

log = logging.getLogger(__name__)

# A SigLIP config.json lists only what differs from the base model.
BASE_CONFIG = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "image_size": 224,
    "patch_size": 16,
    "max_position_embeddings": 64,
}
GRAPH = "graph.xml"
# The model learned from captions, so a query does better when it reads like one.
PROMPT = "a video of {}."
PROBE_PHOTOS = ("astronaut", "coffee", "rocket")
MIN_INT8_COSINE = 0.99


def tower_config(files: ModelFiles, tower: str) -> dict[str, Any]:
    config = files.json("config.json")
    if config.get("model_type") != "siglip":
        raise ModelError(f"model {files.name} is a {config.get('model_type')}, not a fixed-resolution SigLIP 2")
    return BASE_CONFIG | config.get(f"{tower}_config", {})


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class PictureEncoder:
    """Runs in int8 where a check on first use shows that this processor gets it right, and in floats elsewhere."""

    def __init__(self, files: ModelFiles, *, streams: int, exact: bool = False) -> None:
        self._files = files
        self._config = tower_config(files, "vision")
        self.side: int = self._config["image_size"]
        self.width: int = self._config["hidden_size"]
        graph = None if exact else files.prepared(f"pictures-1-{short_hash(processor_name())}", self._try_int8) / GRAPH
        self.int8 = graph is not None and graph.is_file()
        self._network = Network(graph if self.int8 else self._graph(int8=False), streams=streams, exact=exact)

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        """RGB (side, side, 3) each → (pictures, width)"""
        return unit(self._network(np.stack(pictures)))

    def _graph(self, *, int8: bool) -> Any:
        return siglip_vision(open_weights(self._files), self._config, int8=int8)

    def _try_int8(self, folder: Path) -> None:
        """Without VNNI, x86 sums 8-bit products in 16 bits, which can overflow. Only a trial tells for certain."""
        from PIL import Image
        from skimage import data

        from storyreel.images import square

        photos = np.stack([square(Image.fromarray(getattr(data, name)()), self.side) for name in PROBE_PHOTOS])
        expected = unit(Network(self._graph(int8=False), exact=True)(photos))
        graph = self._graph(int8=True)
        agreement = (unit(Network(graph, streams=1)(photos)) * expected).sum(axis=1).mean()
        if agreement >= MIN_INT8_COSINE:
            save_graph(graph, folder / GRAPH)
        else:
            log.info("8-bit arithmetic is not accurate on this processor (cosine %.3f): using floats", agreement)


class QueryEncoder:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        config = tower_config(files, "text")
        self._length: int = config["max_position_embeddings"]
        self._tokenizer = SentencePieceProcessor(model_proto=(files.folder / "tokenizer.model").read_bytes())
        self._table = TokenTable(files, "text_model.embeddings.token_embedding.weight")
        folder = files.prepared(
            "queries-1", lambda to: save_graph(siglip_text(open_weights(files), config), to / GRAPH)
        )
        self._network = Network(folder / GRAPH)

    def __call__(self, query: str) -> Floats:
        """(width,)"""
        return self.encode(PROMPT.format(query.rstrip(". ")))

    def encode(self, text: str) -> Floats:
        """The model was trained on lower-case text, padded on the right, with no attention mask."""
        ids = [*self._tokenizer.encode(text.lower())[: self._length - 1], self._tokenizer.eos_id()]
        ids += [self._tokenizer.pad_id()] * (self._length - len(ids))
        return unit(self._network(self._table(ids))[0])


def encode_list(files: ModelFiles, queries: Sequence[str], load: Callable[[], QueryEncoder]) -> Floats:
    """(queries, width), kept on disk: a long list takes half a minute, and the encoder half a gigabyte."""

    def encode(folder: Path) -> None:
        np.save(folder / "vectors.npy", np.stack(list(map(load(), queries))))

    return np.load(files.prepared(f"phrases-{short_hash(repr((PROMPT, queries)))}", encode) / "vectors.npy")
