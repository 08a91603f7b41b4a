"""Between what a bin saves of a moment and what users see of it."""

import secrets
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from storyreel.core import limits
from storyreel.core.options import Place
from storyreel.core.records import REMOVED, Bin, BinClip, Moment, SavedClip, Span
from storyreel.store.bins import SavedBin
from storyreel.store.sources import offline_cause
from storyreel.workflows.ask import Answerer
from storyreel.workflows.quoting import words_between

MOST_KNOWN_CLIPS = 4 * limits.BIN_CLIPS


def saved_clip(answerer: Answerer, place: Place, note: str) -> SavedClip:
    """A clip of another bin brings its note along."""
    moment = answerer.moment(answerer.span_at(place))
    note = note or (place.note if isinstance(place, BinClip) else "")
    clip_id = f"c{secrets.token_hex(5)}"  # The letter tells it from a position.
    return SavedClip(clip_id, moment.video_id, moment.start, moment.end, moment.time, moment.title, note, moment.weak)


def as_it_stands(answerer: Answerer, saved: SavedBin) -> Bin:
    """With the paths, titles and words that the archive has now. A change to one clip does not read the rest again."""
    reader = answerer.reader
    gap_of = cache(partial(offline_cause, reader))
    known: dict[tuple[SavedClip, str], BinClip] = reader.cached("bin clips", reader.generation, lambda _: {})
    if len(known) > MOST_KNOWN_CLIPS:
        known.clear()
    keys = [(clip, gap_of(clip.video_id)) for clip in saved.clips]
    clips = [known.get(key) or known.setdefault(key, clip_of(answerer, *key)) for key in keys]
    return Bin(saved.id, saved.name, saved.revision, clips, saved.undo, saved.redo)


def clip_of(answerer: Answerer, clip: SavedClip, gap: str) -> BinClip:
    number = answerer.reader.number(clip.video_id)
    if gap == REMOVED or number is None:
        moment = Moment(Path(), clip.start, clip.end, clip.time, 1, None, "", (), False, clip.title, clip.video_id)
    else:
        moment = answerer.moment(Span(number, clip.start, clip.end, clip.time, 1, (), clip.weak))
        lines = answerer.reader.transcript(number, clip.start, clip.end)
        moment = replace(moment, words=words_between(lines, clip.start, clip.end))
    fields = {name: getattr(moment, name) for name in Moment.__slots__}
    return BinClip(**fields, id=clip.id, note=clip.note, gap=gap)
