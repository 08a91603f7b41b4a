"""OpenVINO on the CPU: the only module that imports it."""

import mmap
import queue
import sys
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from storyreel.core.records import Floats

# Importing openvino sends a usage event unless this package is unimportable; then it uses its own silent stub.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["Network", "kernels_of", "ops", "ov", "processor_name", "save_graph"]

# The bindings fill their tables of NumPy types on first use, and two threads that get there together deadlock.
_ = ov.Tensor(np.zeros(1, np.float32)).data, ov.Type.f32.to_dtype()


@cache
def core() -> Any:
    return ov.Core()


def processor_name() -> str:
    """Tells apart the processors and runtime versions that may share a cache folder."""
    traits = (core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"))
    return " ".join(map(str, (*traits, ov.get_version())))


def has_bfloat16() -> bool:
    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def kernels_of(graph: Any) -> list[str]:
    """The names of the routines that would run it here."""
    nodes = core().compile_model(graph, "CPU").get_runtime_model().get_ops()
    return [node.get_rt_info()["primitiveType"].astype(str) for node in nodes]


def save_graph(graph: Any, file: Path) -> None:
    ov.save_model(graph, file, compress_to_fp16=False)


class Network:
    """A compiled graph with one input and one output, safe to call from many threads.

    With `streams`, that many calls run side by side on a core each, which does the most work per core. Without, a
    call takes every core and ends soonest. `exact` keeps float32 where the processor would choose bfloat16.
    `compiled` is a folder that keeps the compiled graph, for a quicker start.
    """

    options: ClassVar[dict[str, Any]] = {"ENABLE_CPU_PINNING": False}

    def __init__(self, graph: Any, *, streams: int = 0, exact: bool = False, compiled: Path | None = None) -> None:
        config = dict(self.options)
        if streams:
            config |= {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": streams, "ENABLE_HYPER_THREADING": True}
        if compiled:
            config["CACHE_DIR"] = str(compiled)
        if exact or not has_bfloat16():
            config["INFERENCE_PRECISION_HINT"] = "f32"
        self._weights: mmap.mmap | None = None
        self._has_run = False
        if isinstance(graph, Path) and not compiled:
            graph = self._mapped(graph)
        self._compiled = core().compile_model(graph, "CPU", config)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(max(streams, 1)):
            self._idle.put(self._compiled.create_infer_request())

    def __call__(self, batch: Any) -> Floats:
        request = self._idle.get()
        try:
            request.start_async(batch)
            request.wait()
            if not self._has_run:
                self._has_run = True
                self.let_go_of_file()
            return request.get_output_tensor().data.copy()
        finally:
            self._idle.put(request)

    def let_go_of_file(self) -> None:
        """In its first run OpenVINO rearranges the weights into a copy of its own. Any that it needs are read again."""
        if self._weights is not None and sys.platform != "win32":
            self._weights.madvise(mmap.MADV_DONTNEED)

    def _mapped(self, file: Path) -> Any:
        with file.with_suffix(".bin").open("rb") as stream:
            self._weights = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        weights = ov.Tensor(np.frombuffer(self._weights, np.uint8), shared_memory=True)
        return core().read_model(file.read_bytes(), weights)
