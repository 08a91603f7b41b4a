"""Prepares and runs an encoder of hundreds of megabytes, holding its weights in memory only once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from storyreel.core.allocator import give_back_memory
from storyreel.core.children import Child
from storyreel.core.records import Floats
from storyreel.models.files import ModelFiles
from storyreel.models.prepared import short_hash
from storyreel.models.runtimes.eight_bit import GRAPH, is_accurate
from storyreel.models.runtimes.on_cpu import Network, processor_name, save_graph
from storyreel.models.weights import open_weights

TRIAL_LAYERS = 2
RELEASE_SECONDS = 0.05


@dataclass(frozen=True)
class Plan:
    """`build` takes weights, `config` and `int8`. `depth` is the key in `config` of the number of layers."""

    files: ModelFiles
    build: Callable[..., Any]
    config: dict[str, Any]
    depth: str
    probe: Floats

    def graph(self, *, int8: bool, layers: int) -> Any:
        return self.build(open_weights(self.files, mapped=False), self.config | {self.depth: layers}, int8=int8)

    def is_accurate_in_integers(self) -> bool:
        """Only the first layers are tried, since the whole would take gigabytes in floats."""
        layers = min(self.config[self.depth], TRIAL_LAYERS)
        return is_accurate(lambda int8: self.graph(int8=int8, layers=layers), [self.probe])


def save(plan: Plan, folder: Path) -> None:
    save_graph(plan.graph(int8=plan.is_accurate_in_integers(), layers=plan.config[plan.depth]), folder / GRAPH)


class LargeNetwork(Network):
    # Each length of input gets kernels of its own. They are quick to make, and thousands would be kept by default.
    options: ClassVar[dict[str, Any]] = Network.options | {"CPU_RUNTIME_CACHE_CAPACITY": "32"}

    def __init__(self, plan: Plan, part: str, *, streams: int) -> None:
        def prepare(folder: Path) -> None:
            # The allocator would never give the graph's memory back.
            with Child(f"preparing {plan.files.name}") as child:
                child.call(f"{__name__}:save", plan, folder)

        file = plan.files.prepared(f"{part}-{short_hash(processor_name())}", prepare) / GRAPH
        super().__init__(file, streams=streams)
        # The file's pages are let go during the first run too, or the peak would hold the weights twice.
        with ThreadPoolExecutor(1) as pool:
            first_run = pool.submit(self, plan.probe)
            while not wait([first_run], RELEASE_SECONDS).done:
                self.let_go_of_file()
            first_run.result()
        give_back_memory()
