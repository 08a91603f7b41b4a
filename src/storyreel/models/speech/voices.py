"""Where someone speaks: Silero's voice detector, on the sound as it is and with the steady noise taken out."""

import os
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft

from storyreel.core.records import Floats

# ONNX Runtime, which runs the detector, reports usage unless this is set before it starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from faster_whisper.vad import get_vad_model

SAMPLE_RATE = 16_000
FRAME = 512
SILENCE = 1e-4
# A voice begins where the detector passes FAINT, and lasts while it stays over FADING.
CLEAR, FAINT, FADING = 0.5, 0.3, 0.2
SHORTEST_VOICE_FRAMES, SHORTEST_PAUSE_FRAMES = 5, 6
NOISE_SAMPLES = 320 * FRAME
NOISE_MARGIN, NOISE_LEFT = 2.0, 0.1


@dataclass(frozen=True, slots=True)
class Voice:
    """In samples. One that is not clear was found only under noise, and may be an instrument."""

    start: int
    end: int
    is_clear: bool

    def moved(self, by: int) -> Voice:
        return replace(self, start=self.start + by, end=self.end + by)


def find_voices(sound: Floats) -> list[Voice]:
    if np.abs(sound).max(initial=0) < SILENCE:
        return []
    padded, detect = np.pad(sound, (0, -len(sound) % FRAME)), get_vad_model()
    parts = np.array_split(padded.reshape(-1, FRAME), max(round(len(padded) / NOISE_SAMPLES), 1))
    under_noise = detect(np.concatenate([without_steady_noise(part.ravel()) for part in parts])).ravel()
    plain = detect(padded).ravel()
    chances = np.maximum(plain, under_noise)
    return [
        Voice(start * FRAME, min(end * FRAME, len(sound)), is_held(plain[start:end], CLEAR))
        for start, end in runs(chances > FADING)
        if is_held(chances[start:end], FAINT)
    ]


def is_held(chances: Floats, level: float) -> bool:
    return int((chances > level).sum()) >= SHORTEST_VOICE_FRAMES


def runs(is_voiced: np.ndarray) -> list[tuple[int, int]]:
    frames = np.flatnonzero(is_voiced)
    groups = np.split(frames, np.flatnonzero(np.diff(frames) > SHORTEST_PAUSE_FRAMES) + 1)
    return [(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


def without_steady_noise(sound: Floats) -> Floats:
    """Spectral subtraction, of each pitch's median power. The detector is deaf to a shout over a roaring crowd."""
    hop = FRAME // 2
    window = np.sin(np.pi * np.arange(FRAME, dtype=np.float32) / FRAME)
    spectra = rfft(sliding_window_view(np.pad(sound, hop), FRAME)[::hop] * window)
    power = spectra.real**2 + spectra.imag**2
    steadied = sliding_window_view(np.pad(power, ((1, 1), (0, 0)), "edge"), 3, axis=0).mean(axis=-1)
    gains = np.maximum(1 - NOISE_MARGIN * np.median(power[::4], axis=0) / (steadied + 1e-12), NOISE_LEFT)
    frames = irfft(spectra * gains) * window
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()


def quietest(sound: Floats, start: int, end: int) -> int:
    """The sample between these at which a cut is least likely to split a word."""
    frames = sound[start:end][: (end - start) // FRAME * FRAME].reshape(-1, FRAME)
    loudness = np.convolve(frames.std(axis=1), np.hanning(SHORTEST_PAUSE_FRAMES + 1), "valid")
    return start + (int(loudness.argmin()) + SHORTEST_PAUSE_FRAMES // 2) * FRAME + FRAME // 2
