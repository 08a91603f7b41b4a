"""The routes that read and change bins. They are the only ones that write to the archive."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi import Path as InPath
from pydantic import BaseModel, Field

from storyreel.core import limits
from storyreel.core.errors import ReadOnlyError
from storyreel.core.options import FillOptions
from storyreel.core.records import Bin, ListedBin
from storyreel.interfaces.fields import BinName, ClipId, Note, Places, Strict, Text, Time, moments_at
from storyreel.interfaces.http.answers import ClipOut, moments_out
from storyreel.interfaces.http.questions import TheArchive, refuse_misplaced_filters
from storyreel.interfaces.requests import WithOptions, taking

BinId = Annotated[str, InPath(max_length=limits.BIN_NAME_CHARACTERS, description="Its id.")]
Revision = Annotated[int | None, Query(description="Refuse, with 409, if the bin has changed since this revision.")]
WAS = "As you last saw it. If someone has changed it since, the answer is 409."


class BinOut(BaseModel):
    id: str
    name: str
    revision: int
    clips: list[ClipOut]
    undo: str = Field(description="The change that undo would take back, if there is one.")
    redo: str
    notices: list[str]


class BinList(BaseModel):
    bins: list[ListedBin]
    can_save: bool


class NameRequest(Strict):
    name: BinName


class MoveRequest(Strict):
    before: ClipId | None = Field(None, description="A clip's id. Without one, the end of the bin.")


class AddRequest(MoveRequest):
    moments: Places
    note: Note = ""


class Ends(Strict):
    start: Time
    end: Time


class TrimRequest(Ends):
    was: Ends | None = Field(None, description=WAS)


class NoteRequest(Strict):
    note: Note
    was: Note | None = Field(None, description=WAS)


@taking(FillOptions)
class FillRequest(WithOptions):
    q: Text = ""


async def refuse_if_read_only(request: Request) -> None:
    if request.method != "GET" and request.app.state.read_only:
        raise ReadOnlyError("this service is read-only, so its bins cannot be changed")


router = APIRouter(
    prefix="/bins", tags=["bins"], dependencies=[Depends(refuse_if_read_only), Depends(refuse_misplaced_filters)]
)


def bin_out(bin: Bin) -> BinOut:
    fields: dict[str, Any] = {name: getattr(bin, name) for name in BinOut.model_fields}
    fields["clips"] = moments_out(bin.clips)
    return BinOut(**fields)


@router.get("")
def list_bins(request: Request, archive: TheArchive) -> BinList:
    """The one that was changed last comes first."""
    return BinList(bins=list(archive.bins), can_save=archive.bins.can_save and not request.app.state.read_only)


@router.post("")
def create_bin(archive: TheArchive, asked: NameRequest) -> BinOut:
    return bin_out(archive.bins.create(asked.name))


@router.get("/{bin}")
def get_bin(archive: TheArchive, bin: BinId) -> BinOut:
    return bin_out(archive.bins[bin])


@router.delete("/{bin}", status_code=204)
def delete_bin(archive: TheArchive, bin: BinId, revision: Revision = None) -> None:
    archive.bins.delete(bin, revision=revision)


@router.post("/{bin}/rename")
def rename_bin(archive: TheArchive, bin: BinId, asked: NameRequest) -> BinOut:
    return bin_out(archive.bins.rename(bin, asked.name))


@router.post("/{bin}/fill")
def fill_bin(archive: TheArchive, bin: BinId, asked: FillRequest) -> BinOut:
    """Adds the rest of a summary in which the clips are pinned. `length` and `duration` are the whole bin's."""
    return bin_out(archive.bins.fill(bin, asked.q, **asked.options(archive)))


@router.post("/{bin}/undo")
def undo(archive: TheArchive, bin: BinId, revision: Revision = None) -> BinOut:
    return bin_out(archive.bins.undo(bin, revision=revision))


@router.post("/{bin}/redo")
def redo(archive: TheArchive, bin: BinId, revision: Revision = None) -> BinOut:
    return bin_out(archive.bins.redo(bin, revision=revision))


@router.post("/{bin}/clips")
def add_clips(archive: TheArchive, bin: BinId, asked: AddRequest) -> BinOut:
    moments = moments_at(archive, asked.moments)
    return bin_out(archive.bins.add(bin, moments, note=asked.note, before=asked.before, create=False))


@router.delete("/{bin}/clips/{clip}")
def remove_clip(archive: TheArchive, bin: BinId, clip: ClipId) -> BinOut:
    return bin_out(archive.bins.remove(bin, clip))


@router.post("/{bin}/clips/{clip}/move")
def move_clip(archive: TheArchive, bin: BinId, clip: ClipId, asked: MoveRequest) -> BinOut:
    return bin_out(archive.bins.move(bin, clip, before=asked.before))


@router.post("/{bin}/clips/{clip}/trim")
def trim_clip(archive: TheArchive, bin: BinId, clip: ClipId, asked: TrimRequest) -> BinOut:
    was = (asked.was.start, asked.was.end) if asked.was else None
    return bin_out(archive.bins.trim(bin, clip, asked.start, asked.end, was=was))


@router.post("/{bin}/clips/{clip}/note")
def annotate_clip(archive: TheArchive, bin: BinId, clip: ClipId, asked: NoteRequest) -> BinOut:
    return bin_out(archive.bins.annotate(bin, clip, asked.note, was=asked.was))
