"""Analysis: from one file to its shots, keyframes, vectors and words. It neither reads nor writes the archive."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from storyreel.encoders.models import Models
from storyreel.indexer.batching import Batcher
from storyreel.indexer.decoders import Decoders
from storyreel.indexer.events import DecodeRequest, Event, Picture, Sound
from storyreel.records import Floats, Footage, Line, Media, Pixels
from storyreel.settings import Settings

if TYPE_CHECKING:
    from storyreel.indexer.speech import Listener

OnShare = Callable[[float], None]


class Analyser:
    """Shares decoders and models among the files that threads bring, so that every stage is kept busy."""

    def __init__(self, models: Models, settings: Settings) -> None:
        self._models, self._workers = models, settings.workers
        self._decoders = Decoders(settings.workers, settings.decoder_timeout)
        self._pictures = Batcher[Pixels, Floats](
            lambda batch: models.pictures(batch), size=4, workers=self._workers, linger=0.1
        )
        self._speech = Batcher[Floats, list[Line]](
            lambda batch: models.speech(batch), size=4, workers=self._workers, linger=0.3
        )

    def analyse(self, path: str, *, listen: bool, on_share: OnShare) -> tuple[Media, Footage]:
        """Raises InputError or OSError if the file cannot be used."""
        request = DecodeRequest(path, self._models.pictures.side, listen, threads=min(self._workers, 8))
        media, footage = self._run(request, on_share)
        if listen and media.speech == "skipped":  # Its subtitle track turned out to be empty.
            media = self.listen(path, media, on_share)
        return media, footage

    def listen(self, path: str, media: Media, on_share: OnShare) -> Media:
        """Adds recognised speech to a file that was analysed without it."""
        heard, _ = self._run(DecodeRequest(path, picture_side=0, listen=True, subtitles=False), on_share)
        return replace(media, speech=heard.speech, lines=heard.lines)

    def stop(self) -> None:
        """Makes every analysis under way raise CancelledError."""
        for stage in (self._decoders, self._pictures, self._speech):
            stage.stop()

    def close(self) -> None:
        for stage in (self._decoders, self._pictures, self._speech):
            stage.close()

    def _run(self, request: DecodeRequest, on_share: OnShare) -> tuple[Media, Footage]:
        vectors: list[Future[Floats]] = []
        thumbnails: list[bytes] = []
        listener: Listener | None = None

        def handle(event: Event) -> None:
            nonlocal listener
            if isinstance(event, Picture):
                vectors.append(self._pictures.submit(event.pixels))
                thumbnails.append(event.thumbnail)
            elif isinstance(event, Sound):
                listener = listener or self._new_listener()
                listener.hear(event.samples)
            else:
                on_share(event.share)

        decoded = self._decoders.decode(request, handle)
        media = replace(decoded.media, lines=listener.lines()) if listener else decoded.media
        # Half precision is what the archive stores, so what is derived now can be derived again, to the bit.
        matrix = np.array([vector.result() for vector in vectors], np.float16)
        matrix = matrix.reshape(len(vectors), self._models.pictures.width if request.picture_side else 0)
        return media, Footage(decoded.shots, decoded.keyframes, matrix, thumbnails)

    def _new_listener(self) -> "Listener":
        from storyreel.indexer.speech import Listener

        return Listener(self._speech.submit)
