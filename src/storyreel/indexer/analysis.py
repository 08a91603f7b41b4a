"""From one file to its shots, its keyframes and what the tracks find. It neither reads nor writes the archive."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from storyreel.core.errors import InputError, UnreadableError
from storyreel.core.paths import stamp_of
from storyreel.core.records import Analysis, Footage, Frame, Media
from storyreel.core.settings import Settings
from storyreel.indexer.batching import Batcher, Cores
from storyreel.indexer.decoders import Decoders
from storyreel.indexer.events import DecodeRequest, Event, Picture, Reached
from storyreel.models.loading import GPU_STREAMS, Models
from storyreel.tracks.track import Track

OnShare = Callable[[float], None]
Paths = tuple[str, ...]
HASH_CHUNK_BYTES = 2**20
MOST_DECODER_THREADS = 8


def ignore(share: float) -> None:
    pass


class AnyAnalyser(Protocol):
    """Here or on other machines."""

    @property
    def files_at_once(self) -> int:
        """How many threads should bring it files. It changes as machines join and leave."""

    def identify(self, path: str, stamp: str) -> str: ...
    def analyse(self, path: str, sounds: Paths, tracks: Sequence[Track], on_share: OnShare) -> Analysis: ...
    def read_subtitles(self, path: str, media: Media) -> Media: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...


def check_unchanged(about: os.stat_result, stamp: str) -> None:
    if stamp_of(about) != stamp:
        raise UnreadableError("it changed while it was being read; is it still being copied?")


class Analyser:
    """Shares decoders and models among the files that threads bring, so that every stage is kept busy."""

    # While some files wait for their last batch, others keep the decoders busy.
    FILES_PER_CORE = 3

    def __init__(self, models: Models, settings: Settings) -> None:
        self._models, self._workers, self._stopped = models, settings.workers, False
        self.files_at_once = self.FILES_PER_CORE * settings.workers
        self._decoders = Decoders(settings.workers, settings.decoder_timeout)
        self._cores = Cores(2 * GPU_STREAMS + settings.workers if models.on_gpu else settings.workers)
        self._batchers: dict[str, Batcher[Any, Any]] = {}
        self._starting = threading.Lock()

    def identify(self, path: str, stamp: str) -> str:
        """From the whole file: two edits of a master can have the same size and differ in a few frames."""
        digest = hashlib.sha256()
        try:
            with open(path, "rb") as file:
                while chunk := file.read(HASH_CHUNK_BYTES):
                    if self._stopped:
                        raise CancelledError
                    digest.update(chunk)
                check_unchanged(os.fstat(file.fileno()), stamp)
        except OSError as error:
            raise UnreadableError(f"it cannot be read: {error.strerror}") from error
        return digest.hexdigest()[:32]

    def analyse(self, path: str, sounds: Paths, tracks: Sequence[Track], on_share: OnShare = ignore) -> Analysis:
        """In one pass. `sounds` are files that hold its sound. Raises InputError or OSError if the file cannot be used.

        A pass that makes the footage also reads the file's subtitles. If it finds some it does not listen, and the
        tracks that are made from sound are left out.
        """
        sources = {track.made_from for track in tracks}
        request = DecodeRequest(
            path,
            picture_side=self._models.pictures.side if "keyframes" in sources else 0,
            frames="frames" in sources,
            listen="sound" in sources,
            subtitles=any(track.makes_footage for track in tracks),
            threads=min(self._workers, MOST_DECODER_THREADS),
            sound_files=sounds,
        )
        return self._run_with_nvdec(request, tracks, on_share) or self._run(request, tracks, on_share)

    def read_subtitles(self, path: str, media: Media) -> Media:
        """Chooses and reads its subtitle tracks afresh. No picture is decoded."""
        read = self._decoders.decode(DecodeRequest(path, picture_side=0, listen=False), lambda event: None).media
        return replace(media, lines=read.lines, notices=read.notices)

    def stop(self) -> None:
        """Makes every analysis under way raise CancelledError."""
        with self._starting:
            self._stopped = True
        self._decoders.stop()
        for batcher in self._batchers.values():
            batcher.stop()

    def close(self) -> None:
        self._decoders.close()
        for batcher in self._batchers.values():
            batcher.close()

    def _batcher(self, track: Track) -> Batcher[Any, Any]:
        with self._starting:
            if self._stopped:
                raise CancelledError
            if track.name not in self._batchers:
                batching = track.batching(self._models, self._workers)
                self._batchers[track.name] = Batcher(
                    partial(self._run_model, track, batching.is_urgent),
                    size=batching.size,
                    workers=batching.streams,
                    backlog=batching.backlog,
                    more_may_come=self._decoders.are_busy,
                )
            return self._batchers[track.name]

    def _run_model(self, track: Track, is_urgent: bool, items: list[Any]) -> Iterable[Any]:
        with self._cores.turn(urgent=is_urgent):
            return list(track.run(self._models, items))

    def _run_with_nvdec(self, request: DecodeRequest, tracks: Sequence[Track], on_share: OnShare) -> Analysis | None:
        """Only the software decoder may say that a file is damaged."""
        if not self._models.on_gpu or not request.picture_side:
            return None
        with suppress(InputError, OSError):
            if not (analysis := self._run(replace(request, nvdec=True), tracks, on_share)).media.damage:
                return analysis
        return None

    def _run(self, request: DecodeRequest, tracks: Sequence[Track], on_share: OnShare) -> Analysis:
        observers = {track: track.observer(self._batcher(track).submit, self._models) for track in tracks}
        thumbnails: list[bytes] = []

        def show(source: str, item: Any) -> None:
            for track, observer in observers.items():
                if track.made_from == source:
                    observer.see(item)

        def handle(event: Event) -> None:
            if isinstance(event, Reached):
                on_share(event.share)
            elif isinstance(event, Picture):
                thumbnails.append(event.thumbnail)
                show("keyframes", event.pixels)
            elif isinstance(event, Frame):
                show("frames", event)
            else:
                show("sound", event.samples)

        decoded = self._decoders.decode(request, handle)
        for observer in observers.values():
            observer.finish()
        footage = Footage(decoded.shots, decoded.keyframes, thumbnails)
        observed = {
            track.name: track.observed(observer.results(), footage)
            for track, observer in observers.items()
            if track.made_from != "sound" or decoded.has_listened
        }
        return Analysis(decoded.media, footage, observed)
