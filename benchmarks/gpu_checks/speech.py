"""Parakeet on torch and Whisper on CTranslate2. The clips are tones, so this compares encoders, and not words."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from common import seconds
from ctranslate2 import StorageView, models
from transformers import ParakeetForTDT

from gpu_checks import Skipped, least_cosine, only_free
from gpu_checks.weights import model_for
from storyreel.models.devices import why_not_whisper_on_gpu
from storyreel.models.loading import GPU_STREAMS
from storyreel.models.runtimes.gpu_memory import Shrinking
from storyreel.models.speech.clips import CLIP_SAMPLES, Clip, Passage
from storyreel.models.speech.parakeet import Parakeet
from storyreel.models.speech.passages import LONGEST
from storyreel.models.speech.recognisers import DETECTOR, PARAKEET
from storyreel.models.speech.voices import SAMPLE_RATE, Voice
from storyreel.models.speech.whisper import Whisper, converted_folder

BATCH = 32


def check(work):
    yield from check_parakeet(work)
    if cause := why_not_whisper_on_gpu():
        raise Skipped(cause)
    yield from check_whisper(work)


def tones(longest: int) -> list[Passage]:
    """Of different lengths, so that a batch is padded."""
    sweeps = (np.linspace(0, 300 + 5 * number, longest - 1000 * number) ** 2 for number in range(BATCH))
    return [Passage(0, np.sin(each).astype(np.float32) / 4, (Voice(0, len(each), True),)) for each in sweeps]


def check_parakeet(work):
    files, name = model_for("parakeet", work, PARAKEET)
    parakeet, passages = Parakeet(files, streams=GPU_STREAMS, device="cuda"), tones(LONGEST)
    spectrograms = [parakeet.spectrogram(passage.sound) for passage in passages]
    with torch.no_grad():
        expected = ParakeetForTDT.from_pretrained(files.folder).get_audio_features(torch.tensor(spectrograms[-1][None]))
    cosine = least_cosine(parakeet.encode(spectrograms)[-1], expected.pooler_output[0].numpy())
    assert cosine > 0.9, cosine
    yield f"{name}: the encoder's least cosine to the CPU's float32 is {cosine:.5f}"
    yield from timed(parakeet, passages, sum(len(each.sound) for each in passages))


def check_whisper(work):
    files, name = model_for("whisper", work, DETECTOR)
    whisper, passages = Whisper(files, streams=GPU_STREAMS, on_gpu=True), tones(CLIP_SAMPLES)
    on_cpu = models.Whisper(str(converted_folder(files, with_encoder=True)), "cpu", compute_type="float32")
    expected = on_cpu.encode(StorageView.from_array(whisper._spectrogram(passages[0].sound, CLIP_SAMPLES)))
    cosine = least_cosine(whisper._encode([passages[0].sound], CLIP_SAMPLES), np.array(expected))
    assert cosine > 0.95, cosine
    yield f"{name}, {whisper._model.compute_type}: the encoder's least cosine to the CPU's float32 is {cosine:.5f}"
    whisper.language_of(passages[0])
    clips = [Clip((passage,)) for passage in passages]
    yield from timed(lambda batch: whisper(batch, told=False), clips, sum(len(each.sound) for each in passages))


def timed(model, items: list, samples: int):
    shrinking = Shrinking(model)
    with ThreadPoolExecutor(GPU_STREAMS) as pool:

        def hear(batches: int) -> None:
            assert [len(each) for each in pool.map(shrinking, [items] * batches)] == [len(items)] * batches

        hear(GPU_STREAMS)
        yield f"{4 * samples / SAMPLE_RATE / seconds(lambda: hear(4)):,.0f} × real time"
        with only_free(600):
            hear(GPU_STREAMS)
    assert shrinking._most < len(items)
    yield f"with 600 MB free, batches of {len(items)} shrink to {shrinking._most}"
