"""Lays decoded sound on the timeline, as 16 kHz mono for each track, a window at a time."""

from collections.abc import Callable
from typing import Any

import av
import numpy as np

from storyreel.records import Floats

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 30 * SAMPLE_RATE
MAX_DRIFT_SECONDS = 0.05
RUN_SECONDS = 2.0


class SoundReader:
    """Calls `emit` with consecutive windows (tracks, samples). Gaps in the timestamps become silence."""

    def __init__(self, tracks: int, emit: Callable[[Floats], None]) -> None:
        self._emit = emit
        self._tracks = [Track(self, number) for number in range(tracks)]
        self._windows: dict[int, Floats] = {}
        self._next_window = 0

    def push(self, track: int, frame: av.AudioFrame) -> None:
        self._tracks[track].push(frame)

    def finish(self) -> None:
        for track in self._tracks:
            track.flush()
        self._emit_before(max(self._windows, default=-1) + 1)

    def write(self, track: int, position: int, samples: Floats) -> None:
        for number in range(
            max(position // WINDOW_SAMPLES, self._next_window), (position + len(samples)) // WINDOW_SAMPLES + 1
        ):
            offset = position - number * WINDOW_SAMPLES
            part = samples[max(-offset, 0) : WINDOW_SAMPLES - offset]
            self._window(number)[track, max(offset, 0) : max(offset, 0) + len(part)] = part
        # Tracks are interleaved within seconds, so by the middle of a window the one before is complete.
        self._emit_before((position - WINDOW_SAMPLES // 2) // WINDOW_SAMPLES)

    def _window(self, number: int) -> Floats:
        if number not in self._windows:
            self._windows[number] = np.zeros((len(self._tracks), WINDOW_SAMPLES), np.float32)
        return self._windows[number]

    def _emit_before(self, number: int) -> None:
        if number > self._next_window:
            for track in self._tracks:
                track.flush()
        while self._next_window < number:
            self._emit(self._window(self._next_window))
            del self._windows[self._next_window]
            self._next_window += 1


class Track:
    """Gathers frames that follow on from each other into runs, which are mixed down and written together."""

    def __init__(self, reader: SoundReader, number: int) -> None:
        self._reader, self._number = reader, number
        self._shape: tuple[Any, ...] = ()
        self._resampler = av.AudioResampler()
        self._run: list[Floats] = []
        self._position = 0
        self._run_start = self._expected = 0.0

    def push(self, frame: av.AudioFrame) -> None:
        time = self._expected if frame.time is None else frame.time
        shape = (frame.format.name, frame.layout.name, frame.sample_rate)
        if shape != self._shape or abs(time - self._expected) > MAX_DRIFT_SECONDS:
            self.flush()
            self._shape, self._resampler = shape, av.AudioResampler("flt", frame.layout, SAMPLE_RATE)
            self._position, self._expected = round(time * SAMPLE_RATE), time
        self._expected += frame.samples / frame.sample_rate
        frame.pts = None
        self._run += [part.to_ndarray().reshape(part.samples, -1) for part in self._resampler.resample(frame)]  # type: ignore[misc]
        if abs(self._expected - self._run_start) > RUN_SECONDS:
            self.flush()

    def flush(self) -> None:
        run, self._run, self._run_start = self._run, [], self._expected
        if run:
            samples = mix_down(np.concatenate(run))
            self._position += len(samples)
            self._reader.write(self._number, self._position - len(samples), samples)


def mix_down(channels: Floats) -> Floats:
    """(samples, channels) → (samples,). A channel wired the wrong way round is turned over, or it would cancel."""
    channels = np.nan_to_num(channels, posinf=0, neginf=0)
    products = np.einsum("si,sj->ij", channels, channels)
    energies = products.diagonal()
    loudest = int(energies.argmax())
    signs = np.where(products[loudest] < -0.5 * np.sqrt(energies * energies[loudest]), -1, 1)
    in_use = max(int((energies > energies[loudest] / 100).sum()), 1)
    return np.einsum("sc,c->s", channels, (signs / in_use).astype(np.float32))
