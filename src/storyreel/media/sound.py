"""A stretch of a file's sound as stereo, whatever its layout, with every sample placed by its timestamp."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph

from storyreel.core.records import Floats, Source
from storyreel.media.container import sound_streams
from storyreel.media.placing import Placer
from storyreel.media.seeking import frames_from

RATE = 48_000
# Decoders need a run-up, and tracks may be interleaved a second apart.
MARGIN_SECONDS = 1.5
IN_MEMORY_SAMPLES = 300 * RATE
# Below this, one channel is another wired the wrong way round.
INVERTED_CORRELATION = -0.5
SILENT_POWER = 1e-7
TARGET_LUFS, GATE_LUFS, MOST_GAIN_DB, HIGHEST_PEAK = -23.0, -70.0, 30.0, 0.89  # EBU R 128; the peak is -1 dBFS.
FADE_SAMPLES = RATE // 200


class Sound:
    """`samples` samples from `start`. A long stretch is kept in a temporary file."""

    def __init__(self, source: Source, start: float, samples: int) -> None:
        self.samples = samples
        files = (source.path, *source.sound_files) if source.media.sound_channels else source.sound_files
        self._tracks = [track for file in files for track in self._read(replace(source, path=file), start)]
        self._mix = self._choose_mix()

    def part(self, first: int, last: int) -> Floats:
        """(samples, 2)"""
        mixed = np.zeros((min(last, self.samples) - first, 2), np.float32)
        for track, weights in self._mix:
            mixed += track.stereo[first:last] * weights
        return mixed

    def level(self) -> None:
        """One steady gain brings it to broadcast loudness, as far as its peaks allow. Its ends get a brief fade."""
        loudness, peak = self._measure()
        if loudness > GATE_LUFS:
            gain = min(10 ** (min(TARGET_LUFS - loudness, MOST_GAIN_DB) / 20), HIGHEST_PEAK / peak)
            self._mix = [(track, np.float32(gain) * weights) for track, weights in self._mix]
        ramp = np.linspace(0, 1, min(FADE_SAMPLES, self.samples // 2), dtype=np.float32)[:, None]
        for track, _ in self._mix:
            track.stereo[: len(ramp)] *= ramp
            track.stereo[self.samples - len(ramp) :] *= ramp[::-1]

    def _read(self, source: Source, start: float) -> list[Track]:
        tracks: dict[int, Track] = {}

        def choose(container: InputContainer) -> list[av.AudioStream]:
            streams = sound_streams(container)
            tracks.update({stream.index: Track(stream, start, self.samples) for stream in streams})
            return streams

        with closing(frames_from(source, choose, start - MARGIN_SECONDS)) as decoded:
            for stream, frame in decoded:
                tracks[stream.index].push(frame)
                reached = [track.placer.position for track in tracks.values()]
                if min(reached) >= self.samples or max(reached) > self.samples + MARGIN_SECONDS * RATE:
                    break
        return list(tracks.values())

    def _choose_mix(self) -> list[tuple[Track, Floats]]:
        """The first track that is heard. Mono ones in its language join it, as its other side or as microphones."""
        heard = [
            track for track in self._tracks if track.product(0, track, 0) + track.product(1, track, 1) > SILENT_POWER
        ]
        if not heard:
            return []
        first = heard[0]
        together = (
            [each for each in heard if each.is_mono and each.language == first.language] if first.is_mono else [first]
        )

        def sign(track: Track, side: int) -> float:
            """A channel that is wired the wrong way round would cancel on a phone's one speaker."""
            scale = np.sqrt(first.product(0, first, 0) * track.product(side, track, side))
            return -1 if first.product(0, track, side) < INVERTED_CORRELATION * scale else 1

        share = len(together) ** -0.5
        return [(each, np.array([share * sign(each, side) for side in (0, 1)], np.float32)) for each in together]

    def _measure(self) -> tuple[float, float]:
        """Integrated loudness by ITU-R BS.1770, and the peak."""
        graph, loudness, peak = Graph(), GATE_LUFS, 0.0
        entry = graph.add_abuffer(sample_rate=RATE, format="flt", layout="stereo")
        graph.link_nodes(entry, graph.add("ebur128", "metadata=1"), graph.add("abuffersink")).configure()
        for first in range(0, self.samples if self._mix else 0, 10 * RATE):
            part = self.part(first, first + 10 * RATE)
            peak = max(peak, float(np.abs(part).max()))
            graph.push(as_frame(part, first))
            for frame in waiting_in(graph):
                loudness = float(frame.metadata.get("lavfi.r128.I", loudness))
        return loudness, peak


class Track:
    """`samples` samples of one stream, from `start`."""

    def __init__(self, stream: av.AudioStream, start: float, samples: int) -> None:
        self.is_mono, self.language = stream.codec_context.channels == 1, stream.language
        self.stereo: Floats = np.zeros((min(samples, IN_MEMORY_SAMPLES), 2), np.float32)
        if samples > IN_MEMORY_SAMPLES:
            with tempfile.TemporaryFile() as file:
                self.stereo = np.memmap(file, np.float32, "w+", shape=(samples, 2))
        self.placer = Placer(RATE, "stereo", origin=start)

    def push(self, frame: av.AudioFrame) -> None:
        for position, samples in self.placer.place(frame):
            first, last = max(position, 0), min(position + len(samples), len(self.stereo))
            if first < last:
                self.stereo[first:last] = samples[first - position : last - position]

    def product(self, side: int, other: Track, other_side: int) -> float:
        """The mean product of two channels."""
        return float(np.einsum("s,s", self.stereo[:, side], other.stereo[:, other_side])) / max(len(self.stereo), 1)


def as_frame(stereo: Floats, position: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.nan_to_num(stereo).clip(-4, 4).reshape(1, -1), "flt", "stereo")
    frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), position
    return frame


def waiting_in(graph: Graph) -> Iterator[Any]:
    while True:
        try:
            yield graph.pull()
        except av.BlockingIOError:
            return
