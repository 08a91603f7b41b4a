"""Runs a graph in 8-bit integers where a trial on first use shows that this processor gets it right."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.core.vectors import unit
from storyreel.models.files import ModelFiles
from storyreel.models.prepared import short_hash
from storyreel.models.runtimes.on_cpu import Network, processor_name, save_graph

log = logging.getLogger(__name__)

GRAPH = "graph.xml"
MIN_INT8_COSINE = 0.99


def is_accurate(build: Callable[[bool], Any], inputs: list[Any]) -> bool:
    """`build` makes it in integers or not. Without VNNI, x86 sums 8-bit products in 16 bits, which can overflow."""

    def outputs(int8: bool) -> Floats:
        return unit(np.concatenate(list(map(Network(build(int8), exact=not int8), inputs))))

    expected, got = outputs(False), outputs(True)
    if (agreement := (expected * got).sum(axis=-1).mean()) < MIN_INT8_COSINE:
        log.info("8-bit arithmetic is not accurate on this processor (cosine %.3f): using floats", agreement)
    return bool(agreement >= MIN_INT8_COSINE)


def quick_to_start(files: ModelFiles, graph: Path) -> Network:
    """It is kept compiled, since compiling would be a third of a whole search command."""
    compiled = files.prepared(f"{graph.parent.name}-compiled", lambda folder: Network(graph, compiled=folder))
    return Network(graph, compiled=compiled)


def quickest_graph(files: ModelFiles, part: str, build: Callable[[bool], Any], probes: Callable[[], list[Any]]) -> Path:
    def choose(folder: Path) -> None:
        save_graph(build(is_accurate(build, probes())), folder / GRAPH)

    return files.prepared(f"{part}-{short_hash(processor_name())}", choose) / GRAPH
