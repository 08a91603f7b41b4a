"""What runs on a GPU. A child process proves each library on the card, so this one imports none of them for it."""

import ctypes
import logging
import subprocess
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory

from storyreel.core.children import child_environment
from storyreel.core.errors import UsageError
from storyreel.core.settings import Settings

log = logging.getLogger(__name__)

FAISS_BUILDS = ("faiss-cpu", "faiss-gpu", "faiss-gpu-cu12", "faiss-gpu-cuvs")
# The driver may have to compile a library's kernels for a newer card first.
TRIAL_SECONDS = 300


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


@cache
def trial_faults(*parts: str) -> dict[str, str]:
    """What went wrong with each of these parts of `gpu_trials`, or nothing."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "storyreel.models.runtimes.gpu_trials", folder, *parts]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, env=child_environment(), timeout=TRIAL_SECONDS
            )
            last_words = done.stderr.decode(errors="replace").strip().split("\n")[-1].strip()
            ending = f"it crashed: {last_words or f'exit status {done.returncode}'}"
        except subprocess.TimeoutExpired:
            ending = f"it gave no answer in {TRIAL_SECONDS} s"
        verdicts = {file.name: file.read_text(encoding="utf-8") for file in Path(folder).iterdir()}
    return {part: verdicts.get(part, ending) for part in parts}


def model_faults() -> dict[str, str]:
    """In one process, as when indexing."""
    return trial_faults("torch", "speech")


def why_no_gpu(settings: Settings) -> str:
    if settings.device == "cpu":
        return "the setting device is cpu"
    return "" if gpu_name() else "there is no NVIDIA GPU"


def why_not_on_gpu(settings: Settings) -> str:
    """Nothing, if torch works on a GPU and may use it."""
    if cause := why_no_gpu(settings):
        return cause
    fault = model_faults()["torch"]
    return fault and f"torch fails on the {gpu_name()} ({fault})"


def why_not_whisper_on_gpu() -> str:
    fault = model_faults()["speech"]
    if "cublas" in fault and "not found" in fault:
        return "cuBLAS 12 is not installed (pip install nvidia-cublas-cu12)"
    return fault and f"CTranslate2 fails on the {gpu_name()} ({fault})"


def accept_cpu(settings: Settings, work: str, cause: str) -> None:
    """Refuses if the user insists on a GPU, and warns if one is there and stays idle."""
    if settings.device == "cuda":
        raise UsageError(f"setting device: it is cuda, but {cause}")
    if not why_no_gpu(settings):
        log.warning("The CPU %s, because %s", work, cause)


def torch_device(settings: Settings) -> str:
    if cause := why_not_on_gpu(settings):
        accept_cpu(settings, "does the work", cause)
    return "cpu" if cause else "cuda"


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


def why_not_vectors_on_gpu() -> str:
    import faiss

    if not hasattr(faiss, "StandardGpuResources"):
        return "faiss-gpu is not installed"
    fault = trial_faults("vectors")["vectors"]
    return fault and f"FAISS fails on the {gpu_name()} ({fault})"


@cache
def faiss_has_gpu() -> bool:
    if cause := faiss_clash() or why_not_vectors_on_gpu():
        # Most people who have a GPU never ask for FAISS's build for it.
        level = logging.INFO if faiss_builds() == ["faiss-cpu"] else logging.WARNING
        log.log(level, "Vector search stays on the CPU: %s", cause)
    return not cause


def may_use_gpu(settings: Settings) -> bool:
    return not why_no_gpu(settings)


def describe_devices(settings: Settings) -> dict[str, str]:
    cause, gpu = why_not_on_gpu(settings), f"GPU ({gpu_name()})"

    def place(fault: str) -> str:
        return f"CPU, because {fault}" if fault else gpu

    speech = place(cause)
    if not cause and (fault := why_not_whisper_on_gpu()):
        speech += f" for Parakeet; for Whisper, {place(fault)}"
    if clash := faiss_clash():
        vectors = f"CPU: {clash}"
    else:
        vectors = place(why_not_vectors_on_gpu()) if may_use_gpu(settings) else "CPU"
    return {
        "pictures": place(cause),
        "speech": speech,
        "decoding": "CPU" if cause else f"{gpu} for HD and larger, and else CPU",
        "training": "CPU" if cause else gpu,
        "queries": "CPU",
        "vectors": vectors,
    }
