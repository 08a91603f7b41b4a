"""The picture encoder on torch, and the precision and libraries that a card's models need."""

import ctypes
import logging
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from storyreel.core.errors import ModelError
from storyreel.core.records import Floats, Pixels
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes.gpu_memory import needing_memory
from storyreel.models.usable import usable

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

# Where wheels put cuBLAS 12, on Linux and on Windows.
CUBLAS_FILES = ("nvidia/cublas/lib/libcublas.so.12", "nvidia/cublas/bin/cublas64_12.dll", "torch/lib/cublas64_12.dll")


def half_precision(device: str) -> torch.dtype:
    """bfloat16 where the card has it, for float32's range: a few of SigLIP's activations are very large."""
    import torch

    return torch.float16 if device == "cuda" and torch.cuda.get_device_capability()[0] < 8 else torch.bfloat16


def prepare_ctranslate2(device: str) -> str:
    """Returns the precision to ask for: it refuses float16 on a card without tensor cores.

    It needs cuBLAS 12, whichever CUDA torch came with, and does not look in wheels. Once loaded, that is found by name.
    """
    from ctranslate2 import get_supported_compute_types

    files = (Path(folder, name).absolute() for folder in sys.path for name in CUBLAS_FILES)
    if cublas := next(filter(Path.is_file, files), None):
        ctypes.CDLL(str(cublas))
    return "float16" if "float16" in get_supported_compute_types(device) else "float32"


class TorchPictureEncoder:
    """In half precision unless `exact`, and in float32 from the first picture on which that overflows."""

    def __init__(self, files: ModelFiles, device: str, *, exact: bool = False) -> None:
        import torch

        self._files, self._device, self._reloading = files, device, threading.Lock()
        self._model = self._load(torch.float32 if exact else half_precision(device))

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        """RGB (side, side, 3) each → (pictures, width)"""
        import torch

        model = self._model
        with torch.inference_mode():
            pixels = torch.from_numpy(np.stack(pictures)).to(self._device).permute(0, 3, 1, 2)
            vectors = model((pixels / 127.5 - 1).to(model.dtype)).pooler_output.float().cpu().numpy()
        try:
            return usable(vectors, self._files)
        except ModelError:
            if model.dtype == torch.float32:
                raise
        with self._reloading:
            if self._model is model:
                log.warning("%s overflows in half precision, so it runs in float32", self._files.name)
                self._model = self._load(torch.float32)
        return self(pictures)

    def _load(self, precision: torch.dtype) -> Any:
        import torch
        from transformers import SiglipVisionModel

        model = SiglipVisionModel.from_pretrained(self._files.folder, dtype=precision, local_files_only=True)
        with needing_memory(f"for {self._files.name}"):
            return torch.nn.Module.to(model, self._device).eval()
