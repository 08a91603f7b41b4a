"""What runs on a GPU. Nothing heavy is imported unless NVIDIA's driver reports one."""

import ctypes
import logging
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from storyreel.errors import UsageError
from storyreel.settings import Settings

log = logging.getLogger(__name__)

FAISS_BUILDS = ("faiss-cpu", "faiss-gpu", "faiss-gpu-cu12", "faiss-gpu-cuvs")


@cache
def gpu_name() -> str:
    """Of the first GPU that this process may use, or nothing."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ""
    name = ctypes.create_string_buffer(256)
    has_failed = driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0)
    return "" if has_failed else name.value.decode(errors="replace")


def why_not_on_gpu(settings: Settings) -> str:
    """Nothing, if torch can use a GPU and may."""
    if settings.device == "cpu":
        return "the setting device is cpu"
    if not gpu_name():
        return "there is no NVIDIA GPU"
    import torch

    return "" if torch.cuda.is_available() else "this build of torch cannot use the GPU or its driver"


def torch_device(settings: Settings) -> str:
    if not (cause := why_not_on_gpu(settings)):
        return "cuda"
    if settings.device == "cuda":
        raise UsageError(f"setting device: it is cuda, but {cause}")
    if settings.device == "auto" and gpu_name():
        log.warning("The CPU does the work, because %s", cause)
    return "cpu"


def faiss_builds() -> list[str]:
    def is_installed(name: str) -> bool:
        try:
            return bool(version(name))
        except PackageNotFoundError:
            return False

    return list(filter(is_installed, FAISS_BUILDS))


def faiss_clash() -> str:
    if len(builds := faiss_builds()) < 2:
        return ""
    return (
        f"{' and '.join(builds)} are both installed, and overwrite each other's files. "
        f"Run `pip uninstall -y {' '.join(builds)}`, then install only one"
    )


@cache
def faiss_has_gpu() -> bool:
    import faiss

    if clash := faiss_clash():
        log.warning("Vector search stays on the CPU: %s", clash)
    return not clash and hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus() > 0


def may_use_gpu(settings: Settings) -> bool:
    return settings.device != "cpu" and bool(gpu_name())


def describe_devices(settings: Settings) -> dict[str, str]:
    cause, gpu = why_not_on_gpu(settings), f"GPU ({gpu_name()})"
    vectors = "CPU, because faiss-gpu is not installed" if may_use_gpu(settings) else "CPU"
    if clash := faiss_clash():
        vectors = f"CPU: {clash}"
    elif may_use_gpu(settings) and faiss_has_gpu():
        vectors = gpu
    speech_fault = cause or why_not_speech_on_gpu()
    return {
        "pictures": f"CPU, because {cause}" if cause else gpu,
        "speech": f"CPU, because {speech_fault}" if speech_fault else gpu,
        "decoding": "CPU" if cause else f"{gpu} for HD and larger, and else CPU",
        "training": "CPU" if cause else gpu,
        "queries": "CPU",
        "vectors": vectors,
    }


@cache
def why_not_speech_on_gpu() -> str:
    """CTranslate2 needs cuBLAS 12, whichever CUDA torch came with. Once loaded here, it finds it by name."""
    if sys.platform != "linux":
        return ""
    wheels = (file for folder in sys.path for file in Path(folder).glob("nvidia/cublas/lib/libcublas.so.12"))
    try:
        ctypes.CDLL(str(next(wheels, "libcublas.so.12")))
    except OSError:
        return "cuBLAS 12 is not installed (pip install nvidia-cublas-cu12)"
    return ""
