"""The speech track: a correction, or subtitles, or else what the recogniser hears."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from storyreel.core.allocator import give_back_memory
from storyreel.core.languages import with_languages
from storyreel.core.records import Floats, Footage, Integers, Line, Material, Observed, Passage, Shelf
from storyreel.core.vectors import unit
from storyreel.core.words import words_of
from storyreel.models.loading import GPU_STREAMS, Models
from storyreel.models.roles import SENTENCES
from storyreel.store.reader import Reader
from storyreel.tracks.cues import in_sentences
from storyreel.tracks.evidence import LONGEST_MERGE_SECONDS, Evidence, Extent, Query, Signal
from storyreel.tracks.spoken_passages import clauses_of, in_passages
from storyreel.tracks.track import PASSAGES, Batching, Observer, Outline, Parts, Submit, TextKind, Track, segment_of

# A neighbour joins a hit if it is this near, and at most this much weaker.
GAP_SECONDS, SLACK = 3.0, 1.0


class Spoken(Signal):
    is_spoken = True

    def extent(self, reader: Reader, hit: Evidence, peers: list[Evidence]) -> Extent:
        start, end = hit.start, hit.end
        alike = [other for other in peers if other.strength >= max(hit.strength - SLACK, 0)]
        for other in sorted(alike, key=lambda other: abs(other.time - hit.time)):
            touches = other.start - end <= GAP_SECONDS and start - other.end <= GAP_SECONDS
            if touches and max(end, other.end) - min(start, other.start) <= LONGEST_MERGE_SECONDS:
                start, end = min(start, other.start), max(end, other.end)
        return start, end

    def narrowed(self, reader: Reader, hit: Evidence, query: Query) -> Evidence:
        """To the lines that hold the query's words, if it has them all. A phrase has its own edges already."""
        if query.phrases:
            return hit
        lines = spoken_during(reader, hit.video, hit.start, hit.end)
        wording = query.wording(hit.language)
        holding = {line: terms for line in lines if (terms := wording.terms_in(words_of(line.text, hit.language)))}
        if not holding or {term for terms in holding.values() for term in terms} != wording.terms.keys():
            return hit
        start, end = min(line.start for line in holding), max(line.end for line in holding)
        return hit._replace(start=start, end=end, time=(start + end) / 2)

    def on_average(self, reader: Reader, query: Query, videos: Integers) -> Floats:
        scale = reader.spaces[SENTENCES.name].calibration.query
        return scale.strength(reader.vectors("video_speech").rows(videos, 0) @ query.vectors[SENTENCES.name])


ASKED_FOR_AS = "asks discusses explains mentions said saying says speaks talking talks tells"
SPEECH = TextKind("speech", "speech", Spoken(), implies=frozenset(ASKED_FOR_AS.split()))


class Listening(Observer):
    """The recogniser is loaded with the first window of sound, since many files have none."""

    def __init__(self, submit: Submit, models: Models) -> None:
        super().__init__(submit)
        self._models = models
        self._listener: Any = None

    def see(self, item: Floats) -> None:
        from storyreel.tracks.listening import Listener

        self._listener = self._listener or Listener(self._submit, self._models.speech.language_of)
        self._listener.hear(item)

    def finish(self) -> None:
        if self._listener:
            self._listener.finish()

    def results(self) -> Sequence[Line]:
        return self._listener.lines() if self._listener else ()


class SpeechTrack(Track):
    name, made_from, kinds = "speech", "sound", (SPEECH,)
    cost, gives_way_to_subtitles = 0.06, True

    def shelves(self) -> list[Shelf]:
        return [Shelf("segment_speech", SENTENCES.name, "segments"), Shelf("video_speech", SENTENCES.name, "video")]

    def maker(self, models: Models) -> str:
        return models.speech_name

    def credit(self, material: Material, models: Models) -> str:
        if material.correction is not None:
            return "a correction"
        return "subtitles" if subtitles_of(material) else super().credit(material, models)

    def is_needed(self, material: Material) -> bool:
        return super().is_needed(material) and material.correction is None and not subtitles_of(material)

    def batching(self, models: Models, workers: int) -> Batching:
        """Its batches are long, and one left to the end would run while the other cores idle."""
        size, streams = (32, GPU_STREAMS) if models.whisper_on_gpu else (4, workers)
        return Batching(size, streams, backlog=2 * size * streams, is_urgent=True)

    def observer(self, submit: Submit, models: Models) -> Observer:
        return Listening(submit, models)

    def run(self, models: Models, items: list[Any]) -> Iterable[Any]:
        heard = list(models.speech.transcribe(items))
        give_back_memory()  # Every passage has another length, so what one frees seldom fits the next.
        return heard

    def observed(self, results: Sequence[Line], footage: Footage) -> Observed:
        return Observed(tuple(results))

    def passages(self, outline: Outline) -> list[Passage]:
        by_segment = groupby(outline.transcript, lambda line: (segment_of(line, outline.segments), line.language))
        return [
            Passage(SPEECH.name, each.start, each.end, each.text, runs_on=True, language=each.language)
            for _, lines in by_segment
            for each in in_passages(lines)
        ]

    def derived(self, parts: Parts, vectors: Mapping[str, Floats]) -> dict[str, Floats]:
        if PASSAGES.name not in vectors:
            return {}
        rows = vectors[PASSAGES.name].astype(np.float32)
        sums = np.zeros((len(parts.segments), rows.shape[1]), np.float32)
        for passage, vector in zip(parts.passages, rows, strict=True):
            if passage.kind == SPEECH.name:
                sums[segment_of(passage, parts.segments)] += vector * len(passage.text)
        return {"segment_speech": unit(sums), "video_speech": unit(unit(sums).sum(axis=0, keepdims=True))}


def subtitles_of(material: Material) -> tuple[Line, ...]:
    return next((file.sidecars.lines for file in material.files if file.sidecars.lines), material.media.lines)


def transcript_of(material: Material) -> tuple[Line, ...]:
    """What people made outranks what was recognised."""
    written = subtitles_of(material) if material.correction is None else material.correction
    lines = written if written or material.correction is not None else material.lines_of(SpeechTrack.name)
    return with_languages(in_sentences(lines))


def spoken_during(reader: Reader, video: int, start: float, end: float) -> list[Line]:
    """The sentences, or the clauses of long ones, that overlap the span."""
    return [each for each in clauses_of(reader.transcript(video, start, end)) if each.start < end and start < each.end]
