"""Tells whether a moment holds something that the user wants left out."""

import numpy as np

from storyreel.core.records import Passage
from storyreel.models.loading import Models
from storyreel.search.phrases import find_phrases
from storyreel.search.texts import TextSearch
from storyreel.store.reader import Reader
from storyreel.tracks import TRACKS, text_kinds
from storyreel.tracks.evidence import Evidence, Query


class Unwanted:
    """It is judged in every track, and at the moment itself, so nothing slips past for lying too deep in a search."""

    def __init__(self, reader: Reader, models: Models, query: Query) -> None:
        self._reader, self._query = reader, query
        self._texts = None if query.meaning is None else TextSearch(reader, query, text_kinds(), models=None)
        tracks = () if query.phrases else TRACKS.values()
        self._finders = [finder for track in tracks for finder in track.finders(reader, models, query)]
        self._phrases: dict[int, list[Evidence]] = {}

    def is_in(self, video: int, start: float, end: float) -> bool:
        shown = (finder.best_during(video, start, end) for finder in self._finders)
        return any(hit and hit.strength > 0 for hit in shown) or self._is_in_words(video, start, end)

    def _is_in_words(self, video: int, start: float, end: float) -> bool:
        if not self._texts:
            return False
        if not self._query.phrases:
            during = self._reader.parts_during(Passage, video, start, end)
            return any(hit.strength > 0 for hit in self._texts.judge([(video, number) for number in during]))
        if video not in self._phrases:
            self._phrases[video] = find_phrases(self._reader, self._query, self._texts, np.array([video]), depth=-1)
        return any(hit.start < end and start < hit.end for hit in self._phrases[video])
