"""SigLIP 2: pictures and queries as unit vectors in one space."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from storyreel.core.records import Calibration, Floats, Pixels, Recipe, Scale, Space
from storyreel.core.vectors import unit
from storyreel.models.encoder import PictureEncoder, Placement, once, prompted
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes.gpu_memory import Shrinking
from storyreel.models.runtimes.on_gpu import TorchPictureEncoder
from storyreel.models.usable import usable
from storyreel.models.weights import TokenTable, open_weights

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
# The model learned from captions, so a query does better when it reads like one.
RECIPE = Recipe("upright sRGB squeezed to a square", query_prompt="a video of {}.")
# A query's score is its margin over everyday queries. The sizes were all trained to the same scale of cosines.
CALIBRATION = Calibration(query=Scale(0.05, 0.025), example=Scale(0.75, 0.06), same=0.94)
NAME_ODDS = 2.5
PROBE_PHOTOS = ("astronaut", "coffee", "rocket")


def tower_config(files: ModelFiles, tower: str) -> dict[str, Any]:
    return BASE_CONFIG | files.json("config.json").get(f"{tower}_config", {})


class Siglip(PictureEncoder):
    family, title, needs = "siglip", "a fixed-resolution SigLIP 2", ("tokenizer.model",)

    @classmethod
    def recognises(cls, files: ModelFiles) -> bool:
        return files.json("config.json").get("model_type") == "siglip"

    @classmethod
    def recipe(cls, files: ModelFiles) -> Recipe:
        return RECIPE

    @classmethod
    def describe(cls, files: ModelFiles, placement: Placement) -> Space:
        width = tower_config(files, "vision")["hidden_size"]
        return Space(cls.role.name, cls.family, files.recorded_name, files.fingerprint, width, RECIPE, CALIBRATION)

    @property
    def side(self) -> int:
        return once(("side", self.space.fingerprint), lambda: tower_config(self.files, "vision")["image_size"])

    @property
    def text_tower(self) -> TextTower:
        return once(("text tower", self.space.fingerprint), lambda: TextTower(self.files))

    def encode(self, items: Sequence[Pixels]) -> Floats:
        files, place = self.files, self.placement
        key = ("picture tower", self.space.fingerprint, place)
        if place.device == "cpu":
            return usable(
                once(key, lambda: PictureTower(files, streams=place.streams, exact=place.exact))(items), files
            )
        return np.array(
            once(key, lambda: Shrinking(TorchPictureEncoder(files, place.device, exact=place.exact)))(items)
        )

    def query(self, text: str) -> Floats:
        return self.text_tower(prompted(self.space.recipe.query_prompt, text.rstrip(". ")))

    def is_name(self, word: str) -> bool:
        """The tokenizer knows which words are mostly written with a capital, however this one was typed."""
        small, capital = map(self.text_tower.rank_of, (word.lower(), word.title()))
        return capital <= small if word[:1].isupper() else NAME_ODDS * capital < small


class PictureTower:
    def __init__(self, files: ModelFiles, *, streams: int, exact: bool = False) -> None:
        from storyreel.models.runtimes.eight_bit import quickest_graph
        from storyreel.models.runtimes.evening import EvenedWeights
        from storyreel.models.runtimes.graphs import siglip_vision, siglip_vision_feeds
        from storyreel.models.runtimes.on_cpu import Network

        config = tower_config(files, "vision")
        probes = partial(probe_photos, config["image_size"])

        def build(int8: bool) -> Any:
            weights = open_weights(files, mapped=False)
            in_floats = siglip_vision(weights, config, int8=False)
            if not int8:
                return in_floats
            evened = EvenedWeights(weights, in_floats, siglip_vision_feeds(config), probes())
            return siglip_vision(evened, config, int8=True)

        graph = build(False) if exact else quickest_graph(files, "pictures-5", build, probes)
        self._network = Network(graph, streams=streams, exact=exact)

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        """RGB (side, side, 3) each → (pictures, width)"""
        return unit(np.concatenate([self._network(np.array([each])) for each in pictures]))


def probe_photos(side: int) -> list[Pixels]:
    from PIL import Image
    from skimage import data

    from storyreel.media.images import square

    return [square(Image.fromarray(getattr(data, name)()), side)[None] for name in PROBE_PHOTOS]


class TextTower:
    def __init__(self, files: ModelFiles) -> None:
        from sentencepiece import SentencePieceProcessor

        from storyreel.models.runtimes.eight_bit import quick_to_start, quickest_graph
        from storyreel.models.runtimes.graphs import siglip_text

        config = tower_config(files, "text")
        self._length: int = config["max_position_embeddings"]
        self._tokenizer = SentencePieceProcessor(model_proto=(files.folder / "tokenizer.model").read_bytes())
        self._table = TokenTable(files, "text_model.embeddings.token_embedding.weight")
        graph = quickest_graph(
            files,
            "queries-5",
            lambda int8: siglip_text(open_weights(files, mapped=False), config, int8=int8),
            lambda: [self._embedded(prompted(RECIPE.query_prompt, name)) for name in PROBE_PHOTOS],
        )
        self._network = quick_to_start(files, graph)

    def __call__(self, text: str) -> Floats:
        """(width,)"""
        return unit(self._network(self._embedded(text))[0])

    def rank_of(self, word: str) -> float:
        """Tokens are numbered from the commonest. A word that takes several is rarer than any."""
        first, *others = self._tokenizer.encode(f" {word}")
        return math.inf if others else first

    def _embedded(self, text: str) -> Floats:
        """The model was trained on lower-case text, padded on the right, with no attention mask."""
        ids = [*self._tokenizer.encode(text.lower())[: self._length - 1], self._tokenizer.eos_id()]
        ids += [self._tokenizer.pad_id()] * (self._length - len(ids))
        return self._table(ids)
