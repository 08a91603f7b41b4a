"""What `Archive.bins` offers."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeGuard, Unpack, cast

from storyreel.core import limits
from storyreel.core.arguments import check_count
from storyreel.core.errors import ConflictError, UsageError
from storyreel.core.options import FillOptions, Place
from storyreel.core.records import Answer, Bin, ListedBin, Moment, Summary
from storyreel.store.bins import SavedBin, can_save_bins, reading_bins, writing_bins
from storyreel.workflows import bin_edits
from storyreel.workflows.ask import looking_up
from storyreel.workflows.bin_clips import as_it_stands, saved_clip
from storyreel.workflows.bin_edits import Clips, WhichClip, checked_note
from storyreel.workflows.workspace import Workspace

WhichBin = Bin | ListedBin | str
"""A bin, its name or its id."""
Addable = Place | Sequence[Place] | Summary | Answer


class Bins:
    """An archive's bins. A change is made to a bin as it is at that instant, and gives the bin as it then stands.

    Given a `revision`, or what a field `was`, a change is refused with `ConflictError` if that no longer holds.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.folder.path

    def __iter__(self) -> Iterator[ListedBin]:
        """The one that was changed last comes first."""
        with reading_bins(self._folder) as tables:
            return iter(tables.listed())

    def __getitem__(self, bin: WhichBin) -> Bin:
        with reading_bins(self._folder) as tables:
            saved = tables.get(name_of(bin))
        return self._shown(saved)

    @property
    def can_save(self) -> bool:
        return can_save_bins(self._folder)

    def url(self, bin: Bin | ListedBin) -> str:
        """Where the page shows it, by the setting `page_url`."""
        return f"{self._workspace.settings.page_address}/?bin={bin.id}"

    def create(self, name: str) -> Bin:
        with writing_bins(self._folder) as tables:
            return self._shown(tables.create(name))

    def rename(self, bin: WhichBin, name: str) -> Bin:
        with writing_bins(self._folder) as tables:
            saved = tables.rename(tables.get(name_of(bin)), name)
        return self._shown(saved)

    def delete(self, bin: WhichBin, *, revision: int | None = None) -> None:
        """For good, with its history."""
        with writing_bins(self._folder) as tables:
            tables.delete(unchanged(tables.get(name_of(bin)), revision))

    def add(
        self, bin: WhichBin, moments: Addable, *, note: str = "", before: WhichClip | None = None, create: bool = True
    ) -> Bin:
        """At the end, unless `before` a clip. With `create`, a new name makes a new bin."""
        places, note = places_in(moments), checked_note(note)
        if not places:
            raise UsageError("there are no moments to add to the bin")
        check_count("the number of moments", len(places), 1, limits.BIN_CLIPS)
        with looking_up(self._workspace) as answerer:
            new = [saved_clip(answerer, place, note) for place in places]
        with writing_bins(self._folder) as tables:
            is_new = create and isinstance(bin, str) and not tables.id_of(bin)
            earlier = (tables.create if is_new else tables.get)(name_of(bin))
            saved = tables.save(earlier, bin_edits.inserted(earlier.clips, new, before), "adding")
        repeats = len(earlier.clips) + len(new) - len(saved.clips)
        notice = "That is already in the bin." if len(new) == 1 else f"Left out, as already in the bin: {repeats}."
        return replace(self._shown(saved), notices=[notice] if repeats else [])

    def move(self, bin: WhichBin, clip: WhichClip, *, before: WhichClip | None = None) -> Bin:
        """To the end, unless `before` another clip."""
        return self._change(bin, "moving", lambda clips: bin_edits.moved(clips, clip, before))

    def trim(
        self, bin: WhichBin, clip: WhichClip, start: float, end: float, *, was: tuple[float, float] | None = None
    ) -> Bin:
        """A clip may grow too, as far as its video goes."""

        def trimmed(clips: Clips) -> Clips:
            with looking_up(self._workspace) as answerer:
                ends = answerer.anchor(clips[bin_edits.index_of(clips, clip)].video_id, (start, max(start, end)))
            if ends.start >= ends.end:
                raise UsageError("a clip must end after it starts, and start before its video ends")
            return bin_edits.trimmed(clips, clip, round(ends.start, 6), round(ends.end, 6), was)

        return self._change(bin, "trimming", trimmed)

    def annotate(self, bin: WhichBin, clip: WhichClip, note: str, *, was: str | None = None) -> Bin:
        return self._change(bin, "the note", lambda clips: bin_edits.annotated(clips, clip, checked_note(note), was))

    def remove(self, bin: WhichBin, clip: WhichClip) -> Bin:
        return self._change(bin, "removing", lambda clips: bin_edits.without(clips, clip))

    def fill(self, bin: WhichBin, text: str = "", **options: Unpack[FillOptions]) -> Bin:
        """Adds the rest of a summary in which the bin's clips are pinned. With no text, it is of their videos.

        `length` and `duration` are those of the whole bin afterwards.
        """
        from storyreel.workflows.bin_filling import filling_for

        filling = filling_for(self._workspace, self[bin], text, options)
        return replace(self._change(bin, "filling in", filling.around), notices=filling.notices)

    def undo(self, bin: WhichBin, *, revision: int | None = None) -> Bin:
        return self._travel(bin, -1, revision)

    def redo(self, bin: WhichBin, *, revision: int | None = None) -> Bin:
        return self._travel(bin, 1, revision)

    def _travel(self, bin: WhichBin, steps: int, revision: int | None) -> Bin:
        with writing_bins(self._folder) as tables:
            saved = unchanged(tables.get(name_of(bin)), revision)
            if not (saved.undo if steps < 0 else saved.redo):
                raise UsageError(f"the bin {saved.name!r} has nothing to {'undo' if steps < 0 else 'redo'}")
            saved = tables.travel(saved, steps)
        return self._shown(saved)

    def _change(self, bin: WhichBin, label: str, edit: Callable[[Clips], Clips]) -> Bin:
        with writing_bins(self._folder) as tables:
            saved = tables.get(name_of(bin))
            saved = tables.save(saved, edit(saved.clips), label)
        return self._shown(saved)

    def _shown(self, saved: SavedBin) -> Bin:
        with looking_up(self._workspace) as answerer:
            return as_it_stands(answerer, saved)


def name_of(bin: WhichBin) -> str:
    return bin if isinstance(bin, str) else bin.id


def unchanged(saved: SavedBin, revision: int | None) -> SavedBin:
    if revision not in (None, saved.revision):
        raise ConflictError(f"someone else has changed the bin {saved.name!r} meanwhile; look at it, and try again")
    return saved


def places_in(moments: Addable) -> Sequence[Place]:
    if isinstance(moments, Answer):
        return moments.summary.moments or moments.moments
    if isinstance(moments, Summary):
        return moments.moments
    return [moments] if is_one_place(moments) else cast(Sequence[Place], moments)


def is_one_place(given: object) -> TypeGuard[Place]:
    match given:
        case Moment() | str() | os.PathLike():
            return True
        case (str() | os.PathLike(), int() | float() | (int() | float(), _)):
            return True
    return False
