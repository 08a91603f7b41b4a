"""A cross-encoder, which reads a query and a passage together. It judges better than vectors, but only a few."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from storyreel.core.errors import ModelError
from storyreel.core.records import Floats, Scale
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes.eight_bit import quick_to_start, quickest_graph
from storyreel.models.runtimes.graphs import roberta_classifier
from storyreel.models.tokenizing import END, load_tokenizer
from storyreel.models.weights import TokenTable, open_weights

# The probe sentences answer their queries in other words, and score about -3. Unrelated ones score about -6.
GAIN = Scale(match=-3.0, step=2.5)
MOST_TOKENS = 64
# OpenVINO makes its kernels anew for each length, which takes as long as a run.
LENGTH_STEP, HIDDEN = 8, -1e4


class Reranker:
    def __init__(self, files: ModelFiles) -> None:
        config = files.json("config.json")
        if config.get("model_type") != "xlm-roberta":
            raise ModelError(f"model {files.name} is a {config.get('model_type')}, not an XLM-RoBERTa")
        self._tokenize = load_tokenizer(files, MOST_TOKENS)
        self._table = TokenTable(files, "roberta.embeddings.word_embeddings.weight")
        self._weight, self._bias = (
            open_weights(files).get_tensor(f"classifier.out_proj.{x}") for x in ("weight", "bias")
        )

        def build(int8: bool) -> Any:
            return roberta_classifier(open_weights(files), config, int8=int8)

        graph = quickest_graph(files, "reranking-5", build, lambda: [self._embedded("a flood", ["The river rose."])])
        self._network = quick_to_start(files, graph)

    def scores(self, query: str, passages: Sequence[str]) -> Floats:
        """All in one run, since a short one is mostly overhead."""
        return (self._network(self._embedded(query, passages)) @ self._weight.T + self._bias)[:, 0]

    def gains(self, query: str, passages: Sequence[str]) -> list[float]:
        """What to add to the strength that the two vectors give."""
        return GAIN.strength(self.scores(query, passages)).tolist()

    def _embedded(self, query: str, passages: Sequence[str]) -> list[Floats]:
        """The second of a pair starts with an end mark."""
        pairs = [[*self._tokenize(query), END, *self._tokenize(passage)[1:]] for passage in passages]
        length = LENGTH_STEP * math.ceil(max(map(len, pairs)) / LENGTH_STEP)
        tokens = np.concatenate([self._table(ids + [END] * (length - len(ids))) for ids in pairs])
        mask = np.array([HIDDEN * (np.arange(length) >= len(ids)) for ids in pairs], np.float32)
        return [tokens, mask[:, None, None]]
