"""The picture encoder on torch, and batches that shrink when a GPU's memory runs out."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np

from storyreel.encoders.files import ModelFiles
from storyreel.errors import ModelError
from storyreel.records import Floats, Pixels
from storyreel.vectors import unit

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


class Shrinking(Generic[Item, Result]):
    """Runs a model on any number of items, in parts that it halves, for good, each time that memory runs out."""

    def __init__(self, model: Callable[[Sequence[Item]], Iterable[Result]]) -> None:
        self._model, self._most = model, sys.maxsize

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        while part := items[len(results) : len(results) + min(self._most, len(items))]:
            try:
                results += list(self._model(part))
            except RuntimeError as error:  # CTranslate2 has no error class for it.
                if "out of memory" not in str(error).lower() and "ALLOC_FAILED" not in str(error):
                    raise
                if len(part) == 1:
                    raise ModelError(
                        "the GPU has too little free memory even for one item; set device to cpu"
                    ) from error
                self._most = len(part) // 2
                log.info("The GPU's memory ran out, so batches are now of %d", self._most)
        return results


class TorchPictureEncoder:
    """In bfloat16, which has float32's range: a few of SigLIP's activations are very large."""

    def __init__(self, files: ModelFiles, device: str, *, exact: bool = False) -> None:
        import torch
        from transformers import SiglipVisionModel

        self._device = torch.device(device)
        half = torch.float16 if device == "cuda" and torch.cuda.get_device_capability()[0] < 8 else torch.bfloat16
        self._type = torch.float32 if exact else half
        model = SiglipVisionModel.from_pretrained(files.folder, dtype=self._type, local_files_only=True)
        self._model = torch.nn.Module.to(model, self._device).eval()

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        """RGB (side, side, 3) each → (pictures, width)"""
        import torch

        with torch.inference_mode():
            pixels = torch.from_numpy(np.stack(pictures)).to(self._device).permute(0, 3, 1, 2)
            return unit(self._model((pixels / 127.5 - 1).to(self._type)).pooler_output.float().cpu().numpy())
