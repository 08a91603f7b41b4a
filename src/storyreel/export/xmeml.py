"""Final Cut Pro 7 XML, which Premiere and Resolve import. OpenTimelineIO's writer links no sound and states no size."""

from xml.etree.ElementTree import Element

from storyreel.export.edits import Edit, Sequence
from storyreel.export.markup import add, add_values, xml_text
from storyreel.export.timecode import Clock

TRACKS = (("video", 1), ("audio", 1), ("audio", 2))


def xmeml_text(sequence: Sequence) -> str:
    root = Element("xmeml", version="4")
    top = add(root, "sequence", id="sequence")
    add_values(top, name=sequence.title, duration=sequence.edits[-1].record.stop)
    add_rate(top, sequence.clock)
    add_timecode(top, sequence.clock, sequence.first_frame)
    media, files = add(top, "media"), dict[str, str]()
    kinds = {kind: add(media, kind) for kind in ("video", "audio")}
    add_picture_format(add(kinds["video"], "format"), sequence.clock, *sequence.size)
    # For each edit, its place on each track that it uses.
    places: list[dict[tuple[str, int], int]] = [{} for _ in sequence.edits]
    for track in TRACKS:
        using = (place for place, edit in zip(places, sequence.edits, strict=True) if is_on(edit, *track))
        for count, place in enumerate(using, 1):
            place[track] = count
    for kind, index in TRACKS:
        lane = add(kinds[kind], "track")
        for edit, place in zip(sequence.edits, places, strict=True):
            if (kind, index) in place:
                item = add(lane, "clipitem", id=f"{kind}-{index}-{place[kind, index]}")
                add_clip(item, edit, files)
                if kind == "audio":
                    add_values(add(item, "sourcetrack"), mediatype=kind, trackindex=index)
                for (other, track_index), count in place.items():
                    name = f"{other}-{track_index}-{count}"
                    add_values(
                        add(item, "link"), linkclipref=name, mediatype=other, trackindex=track_index, clipindex=count
                    )
    return xml_text(root)


def is_on(edit: Edit, kind: str, index: int) -> bool:
    return bool(edit.media.width) if kind == "video" else index <= edit.media.sound_channels


def add_clip(item: Element, edit: Edit, files: dict[str, str]) -> None:
    """A file is described where it is first used, and only named after that."""
    add_values(item, name=edit.name, duration=len(edit.whole))
    add_rate(item, edit.clock)
    offsets = {"in": edit.used.start - edit.whole.start, "out": edit.used.stop - edit.whole.start}
    add_values(item, start=edit.record.start, end=edit.record.stop, **offsets)
    is_new = (url := edit.path.as_uri()) not in files
    file = add(item, "file", id=files.setdefault(url, f"file-{len(files) + 1}"))
    add_values(add(item, "logginginfo"), description=edit.note)
    if is_new:
        add_values(file, name=edit.name, pathurl=url)
        add_rate(file, edit.clock)
        add_values(file, duration=len(edit.whole))
        add_timecode(file, edit.clock, edit.whole.start)
        media = add(file, "media")
        if edit.media.width:
            add_picture_format(add(media, "video"), edit.clock, edit.media.width, edit.media.height)
        if edit.media.sound_channels:
            add_values(add(media, "audio"), channelcount=edit.media.sound_channels)


def add_rate(parent: Element, clock: Clock) -> None:
    add_values(add(parent, "rate"), timebase=clock.base, ntsc="TRUE" if clock.rate.denominator > 1 else "FALSE")


def add_timecode(parent: Element, clock: Clock, frame: int) -> None:
    add_rate(timecode := add(parent, "timecode"), clock)
    add_values(timecode, string=clock.label(frame), frame=frame, displayformat="DF" if clock.drop_frame else "NDF")


def add_picture_format(parent: Element, clock: Clock, width: int, height: int) -> None:
    add_rate(traits := add(parent, "samplecharacteristics"), clock)
    add_values(traits, width=width, height=height, pixelaspectratio="square")
