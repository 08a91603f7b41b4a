"""Changes to a bin's list of clips. Each names the clips that it touches, and leaves the rest as they are."""

from dataclasses import replace

from storyreel.core import limits
from storyreel.core.errors import ConflictError, NotFoundError, UsageError
from storyreel.core.records import BinClip, SavedClip
from storyreel.core.words import printable

Clips = list[SavedClip]
WhichClip = BinClip | str | int
"""A clip, its id, or its position, counted from 1."""


def index_of(clips: Clips, which: WhichClip) -> int:
    if isinstance(which, int):
        if not 1 <= which <= len(clips):
            raise NotFoundError(f"the bin has no clip {which}; it has {len(clips)}")
        return which - 1
    clip_id = which if isinstance(which, str) else which.id
    for index, clip in enumerate(clips):
        if clip.id == clip_id:
            return index
    raise NotFoundError("that clip is not in the bin; someone may have taken it out")


def inserted(clips: Clips, new: Clips, before: WhichClip | None) -> Clips:
    """The very same stretch goes in only once."""
    held = {(clip.video_id, clip.start, clip.end): clip for clip in clips}
    fresh = [clip for clip in new if held.setdefault((clip.video_id, clip.start, clip.end), clip) is clip]
    index = len(clips) if before is None else index_of(clips, before)
    return [*clips[:index], *fresh, *clips[index:]]


def without(clips: Clips, which: WhichClip) -> Clips:
    index = index_of(clips, which)
    return [*clips[:index], *clips[index + 1 :]]


def moved(clips: Clips, which: WhichClip, before: WhichClip | None) -> Clips:
    index, target = index_of(clips, which), len(clips) if before is None else index_of(clips, before)
    others, place = without(clips, which), target - (index < target)
    return [*others[:place], clips[index], *others[place:]]


def trimmed(clips: Clips, which: WhichClip, start: float, end: float, was: tuple[float, float] | None) -> Clips:
    clip = clips[index_of(clips, which)]
    if was is not None and (clip.start, clip.end) not in (tuple(was), (start, end)):
        raise ConflictError("someone else has trimmed this clip meanwhile, so it was left as they cut it")
    time = clip.time if start <= clip.time < end else (start + end) / 2
    return [replace(clip, start=start, end=end, time=time) if each is clip else each for each in clips]


def annotated(clips: Clips, which: WhichClip, note: str, was: str | None) -> Clips:
    clip = clips[index_of(clips, which)]
    if was is not None and clip.note not in (was, note):
        raise ConflictError("someone else has changed this note meanwhile, so theirs was kept")
    return [replace(clip, note=note) if each is clip else each for each in clips]


def checked_note(note: str) -> str:
    if len(note) > limits.NOTE_CHARACTERS:
        raise UsageError(f"the note has {len(note):,} characters, and the limit is {limits.NOTE_CHARACTERS:,}")
    return printable(note).strip()
