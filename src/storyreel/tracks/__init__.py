"""The kinds of evidence. Another is one module with a `Track`, and an entry in `TRACKS`."""

from collections.abc import Iterable

from storyreel.core.errors import UsageError
from storyreel.core.records import Shelf
from storyreel.models.roles import SENTENCES, Role
from storyreel.tracks.metadata import MetadataTrack
from storyreel.tracks.pictures import PicturesTrack
from storyreel.tracks.screen import ScreenTrack
from storyreel.tracks.speech import SpeechTrack
from storyreel.tracks.track import PASSAGES, TextKind, Track

TRACKS: dict[str, Track] = {
    track.name: track for track in (PicturesTrack(), SpeechTrack(), ScreenTrack(), MetadataTrack())
}


def tracks_named(names: Iterable[str] | None) -> list[Track]:
    """All of them, for None."""
    wanted = TRACKS.keys() if names is None else set(names)
    if unknown := wanted - TRACKS.keys():
        raise UsageError(f"there is no track {min(unknown)!r}; there are {', '.join(TRACKS)}")
    return [track for name, track in TRACKS.items() if name in wanted]


def roles_of(tracks: Iterable[Track]) -> list[Role]:
    """Those whose spaces hold their vectors."""
    roles = (role for track in tracks for role in (track.role, SENTENCES if track.kinds else None))
    return list(dict.fromkeys(filter(None, roles)))


def text_kinds(tracks: Iterable[Track] | None = None) -> dict[str, TextKind]:
    return {kind.name: kind for track in (TRACKS.values() if tracks is None else tracks) for kind in track.kinds}


def all_shelves() -> list[Shelf]:
    return [PASSAGES, *(shelf for track in TRACKS.values() for shelf in track.shelves())]
