"""Sentence vectors from a sentence-transformers model.

Models differ widely in their cosines: E5 gives unrelated texts 0.75, where MiniLM gives 0.05. So a model's vectors are
centred on those of everyday texts, and its thresholds are measured on a few dozen queries with known answers.
"""

import random
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from storyreel.core.records import Calibration, Floats, Recipe, Scale, Space
from storyreel.core.vectors import unit
from storyreel.models.encoder import Encoder, Placement, once, prompted, shipped_lines
from storyreel.models.files import ModelFiles
from storyreel.models.prepared import short_hash
from storyreel.models.roles import SENTENCES
from storyreel.models.runtimes.gpu_memory import Shrinking, needing_memory
from storyreel.models.scripts import can_read
from storyreel.models.tokenizing import findings_of, load_tokenizer
from storyreel.models.usable import usable
from storyreel.models.weights import TokenTable, open_weights

BATCH = 256
QUERIES, PASSAGES = range(2)
# all-MiniLM-L6-v2, whose vectors need no centring, is the model on which the rest of the ranking was tuned.
MINILM, MINILM_CALIBRATION = "deae25577b27eb8e", Calibration(Scale(0.4, 0.1), Scale(0.75, 0.06), same=0.8)
# Where its match and its step lie, on the way from an unrelated probe's cosine to that of the right one.
MATCH_SHARE, STEP_SHARE = 0.9, 0.25
MOST_FALSE_MATCHES = 0.002
# These were trained with prompts that their files do not state.
PROMPTS_BY_NAME = {
    r"(?<![a-z0-9])e5-(small|base|large)(?!-instruct)": {"query": "query: ", "passage": "passage: "},
    r"bge-\w+-en": {"query": "Represent this sentence for searching relevant passages: "},
}
Network = Callable[[Sequence[str], str], Floats]
"""Texts and their prompt → unit rows (texts, width)."""


def probes() -> tuple[list[str], list[str]]:
    """Queries, and a passage that answers each."""
    pairs = [line.split("\t") for line in shipped_lines("probe_sentences.tsv")]
    return [query for query, _ in pairs], [passage for _, passage in pairs]


@cache
def random_strings() -> tuple[str, ...]:
    generator = random.Random(0)
    letters = ("".join(generator.choices(ascii_lowercase + " ", k=generator.randint(4, 14))) for _ in range(48))
    return tuple(map(str.strip, letters))


class SentenceTransformers(Encoder):
    role, family, title, needs = SENTENCES, "sentence-transformers", "a sentence-transformers model", ("modules.json",)

    @classmethod
    def recognises(cls, files: ModelFiles) -> bool:
        return True

    @classmethod
    def recipe(cls, files: ModelFiles) -> Recipe:
        stated = "config_sentence_transformers.json"
        config = files.json(stated) if (files.folder / stated).is_file() else {}
        prompts = {name: prompt for name, prompt in (config.get("prompts") or {}).items() if prompt}
        for pattern, known in PROMPTS_BY_NAME.items():
            if not prompts and re.search(pattern, files.name.lower()):
                prompts = known
        usual = prompts.get(config.get("default_prompt_name") or "", "")
        query, item = prompts.get("query", usual), prompts.get("document", prompts.get("passage", usual))
        return Recipe("none" if files.fingerprint == MINILM else "centred", f"{query}{{}}", f"{item}{{}}")

    @classmethod
    def describe(cls, files: ModelFiles, placement: Placement) -> Space:
        name, recipe = files.recorded_name, cls.recipe(files)
        space = Space(cls.role.name, cls.family, name, files.fingerprint, 0, recipe, MINILM_CALIBRATION)
        encoder = cls(files, space, placement)
        space = replace(space, width=len(encoder.query("a")))
        return space if files.fingerprint == MINILM else replace(space, calibration=encoder._calibration())

    def encode(self, items: Sequence[str]) -> Floats:
        return self._vectors(items, self.space.recipe.item_prompt, PASSAGES)

    def query(self, text: str) -> Floats:
        return self._vectors([text], self.space.recipe.query_prompt, QUERIES)[0]

    def as_asked(self, queries: Floats) -> Floats:
        """All that the model cannot read lies together, random letters and misread signs alike. That part is cut."""
        nonsense = unit(self.queries(random_strings()).mean(axis=0))
        return queries - np.maximum(queries @ nonsense, 0)[..., None] * nonsense

    @property
    def _network(self) -> Network:
        files, place = self.files, self.placement
        return once(
            ("sentences", self.space.fingerprint, place.streams, place.device), lambda: load_network(files, place)
        )

    def _vectors(self, texts: Sequence[str], prompt: str, side: int) -> Floats:
        """Zeros, which match nothing, for text that the model cannot read."""
        vectors, scripts = self._network(texts, prompt), findings_of(self.files).scripts
        if self.space.recipe.preprocessing == "centred":
            vectors = unit(vectors - self._probe_vectors[side].mean(axis=0))
        vectors[np.array([scripts is not None and not can_read(text, scripts) for text in texts], bool)] = 0
        return vectors

    @property
    def _probe_vectors(self) -> Floats:
        """(2, probes, width): the queries' and the passages', as the model gives them."""
        recipe = self.space.recipe

        def encode(folder: Path) -> None:
            queries, passages = probes()
            vectors = self._network(queries, recipe.query_prompt), self._network(passages, recipe.item_prompt)
            np.save(folder / "vectors.npy", np.stack(vectors))

        def load() -> Floats:
            return np.load(
                self.files.prepared(f"probes-{short_hash(repr((recipe, probes())))}", encode) / "vectors.npy"
            )

        return once(("probes", self.space.fingerprint, recipe), load)

    def _calibration(self) -> Calibration:
        """A model that cannot tell the right passages from the rest finds few matches, rather than many false ones."""
        queries, passages = unit(self._probe_vectors - self._probe_vectors.mean(axis=1, keepdims=True))
        cosines, is_right = queries @ passages.T, np.eye(len(queries), dtype=bool)
        unrelated, right = float(cosines[~is_right].mean()), float(np.median(cosines[is_right]))
        gap = max(right - unrelated, float(cosines[~is_right].std()))
        match = max(unrelated + MATCH_SHARE * gap, float(np.quantile(cosines[~is_right], 1 - MOST_FALSE_MATCHES)))
        return replace(MINILM_CALIBRATION, query=Scale(round(match, 2), round(STEP_SHARE * gap, 3)))


def load_network(files: ModelFiles, placement: Placement) -> Network:
    if placement.device == "cpu" and (pooling := bert_pooling(files)):
        return PooledBert(files, pooling, placement.streams)
    return AnySentenceModel(files, placement.device)


def bert_pooling(files: ModelFiles) -> str:
    """How the model pools, if it is a plain BERT that `PooledBert` can run."""
    config, modules = files.json("config.json"), files.json("modules.json")
    kinds = [module["type"].rpartition(".")[2] for module in modules if not module["type"].endswith("Normalize")]
    is_bert = (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
    if kinds != ["Transformer", "Pooling"] or not is_bert or not (files.folder / "tokenizer.json").is_file():
        return ""
    pooling = files.json(f"{modules[1]['path']}/config.json")
    modes = [
        name.removeprefix("pooling_mode_")
        for name, used in pooling.items()
        if name.startswith("pooling_mode_") and used
    ]
    return modes[0] if modes in (["mean_tokens"], ["cls_token"]) and pooling.get("include_prompt", True) else ""


class PooledBert:
    """MiniLM, E5 and their like on OpenVINO, which starts in a tenth of the time that importing torch takes."""

    def __init__(self, files: ModelFiles, pooling: str, streams: int) -> None:
        from storyreel.models.runtimes.graphs import bert
        from storyreel.models.runtimes.on_cpu import Network, save_graph

        config, options = files.json("config.json"), files.json("sentence_bert_config.json")
        self._files, self._pooled = files, slice(1 if pooling == "cls_token" else None)
        self._width: int = config["hidden_size"]
        self._lower_case: bool = options.get("do_lower_case", False)
        self._tokenize = load_tokenizer(files, options.get("max_seq_length") or config["max_position_embeddings"])
        self._table = TokenTable(files, "embeddings.word_embeddings.weight")
        folder = files.prepared(
            "sentences-1", lambda to: save_graph(bert(open_weights(files), config), to / "graph.xml")
        )
        self._network = Network(folder / "graph.xml", streams=streams)

    def __call__(self, texts: Sequence[str], prompt: str = "{}") -> Floats:
        vectors = np.zeros((len(texts), self._width), np.float32)
        for row, text in enumerate(prompted(prompt, text) for text in texts):
            ids = self._tokenize(text.lower() if self._lower_case else text)
            vectors[row] = self._network(self._table(ids))[0][self._pooled].mean(axis=0)
        return usable(vectors, self._files)


class AnySentenceModel:
    """Always in float32, however it was saved. Many overflow in float16, and T5 hides that by clamping its values."""

    def __init__(self, files: ModelFiles, device: str = "cpu") -> None:
        from sentence_transformers import SentenceTransformer

        self._files, self._turn, self._prefix = files, threading.Lock(), ""
        model = SentenceTransformer(str(files.folder), device="cpu", local_files_only=True).float()
        with needing_memory(f"for {files.name}"):
            model.to(device)
        self._encode = Shrinking[str, Floats](
            lambda texts: model.encode(
                list(texts), prompt=self._prefix or None, batch_size=min(len(texts), BATCH), show_progress_bar=False
            )
        )

    def __call__(self, texts: Sequence[str], prompt: str = "{}") -> Floats:
        with self._turn:  # Its tokenizer is not safe to share.
            self._prefix = prompted(prompt, "")
            # One text at least, so that no texts still give the right width.
            return usable(np.array(self._encode(texts or ["a"]))[: len(texts)], self._files)
