"""Final Cut Pro 7 XML, which Premiere and Resolve import. OpenTimelineIO's writer links no sound and states no size."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath
from xml.etree.ElementTree import Element

from storyreel.export.edits import Edit, Sequence, Stretch, one_line
from storyreel.export.lanes import Feed, Lane
from storyreel.export.locations import file_url
from storyreel.export.markup import add, add_values, xml_text
from storyreel.export.timecode import Clock
from storyreel.export.xmeml_media import add_motion, add_picture_format, add_rate, add_timecode, describe_file


@dataclass(frozen=True)
class Item:
    """The `number`th clip on a track. It is the picture, or the channel of its file that the `feed` has there."""

    edit: Edit
    stretch: Stretch
    track: int
    number: int
    feed: Feed | None = None
    channel: int = 0

    @property
    def kind(self) -> str:
        return "audio" if self.feed else "video"

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.track}-{self.number}"

    @property
    def path(self) -> PurePath:
        return self.feed.file.path if self.feed else self.edit.path


def xmeml_text(sequence: Sequence) -> str:
    root, clock, size = Element("xmeml", version="4"), sequence.clock, sequence.size
    top = add(root, "sequence", id="sequence", explodedTracks="true")
    add_values(top, name=sequence.title, duration=sequence.frames)
    add_rate(top, clock)
    add_timecode(top, clock, sequence.first_frame)
    media = add(top, "media")
    video, audio = add(media, "video"), add(media, "audio")
    add_picture_format(add(video, "format"), clock, size)
    add_stereo_output(audio)
    # The format has only mono tracks. Premiere joins two into stereo by attributes of its own.
    sides = [(lane, side) for lane in sequence.lanes for side in range(1 if lane.is_mono else 2)]
    groups, files = items_of(sequence, sides), dict[PurePath, str]()

    def fill(track: Element, kind: str, index: int) -> None:
        for group in groups:
            for item in group:
                if (item.kind, item.track) == (kind, index):
                    element = add_clip(track, item, clock, files)
                    if item.feed:
                        element.set("premiereChannelType", "mono" if item.feed.lane.is_mono else "stereo")
                        add_values(add(element, "sourcetrack"), mediatype=kind, trackindex=item.channel)
                    else:
                        add_motion(element, item.edit, size)
                    if item is group[0] and item.edit.marker:
                        add_marker(element, item.edit, int(element.findtext("in", "")))
                    add_links(element, group)

    fill(add(video, "track"), "video", 1)
    for index, (lane, side) in enumerate(sides, 1):
        count, name = (1, "Mono") if lane.is_mono else (2, "Stereo")
        track = add(
            audio, "track", currentExplodedTrackIndex=side, totalExplodedTrackCount=count, premiereTrackType=name
        )
        fill(track, "audio", index)
        if not lane.is_mono:
            add_values(track, outputchannelindex=side + 1)
    for edit in sequence.edits:
        if edit.is_empty:
            add_marker(top, edit, edit.stretch.record.start)
    return xml_text(root)


def items_of(sequence: Sequence, sides: list[tuple[Lane, int]]) -> list[list[Item]]:
    """For each edit, its clips on all the tracks."""
    groups, pictures, counts = [], 0, Counter[int]()
    for edit in sequence.edits:
        group = []
        if edit.picture:
            pictures += 1
            group.append(Item(edit, edit.picture, 1, pictures))
        for feed in edit.feeds:
            for side, channel in enumerate(feed.file_channels):
                counts[track := sides.index((feed.lane, side)) + 1] += 1
                group.append(Item(edit, edit.stretch, track, counts[track], feed, channel))
        groups.append(group)
    return groups


def add_stereo_output(audio: Element) -> None:
    add_values(audio, numOutputChannels=2)
    add_values(add(add(audio, "format"), "samplecharacteristics"), depth=16, samplerate=48_000)
    outputs = add(audio, "outputs")
    for index in (1, 2):
        add_values(group := add(outputs, "group"), index=index, numchannels=1, downmix=0)
        add_values(add(group, "channel"), index=index)


def add_clip(track: Element, item: Item, clock: Clock, files: dict[PurePath, str]) -> Element:
    """Premiere and Resolve count `in` and `out` in the sequence's frames, whatever rate a clip states."""
    edit, record, ratio = item.edit, item.stretch.record, clock.rate / item.edit.clock.rate
    first = round((item.stretch.used.start - edit.whole.start) * ratio)
    element = add(track, "clipitem", id=item.id)
    add_values(element, name=one_line(item.path.name), duration=math.floor(len(edit.whole) * ratio))
    add_rate(element, clock)
    add_values(element, start=record.start, end=record.stop, **{"in": first, "out": first + len(record)})
    is_new = item.path not in files
    file = add(element, "file", id=files.setdefault(item.path, f"file-{len(files) + 1}"))
    if is_new:  # Resolve drops clips whose file is described again.
        url = file_url(item.path, drive_host="localhost")  # As both suites write it on Windows.
        add_values(file, name=one_line(item.path.name), pathurl=url)
        describe_file(file, edit, item.path)
    add_values(add(element, "logginginfo"), description=edit.note)
    return element


def add_marker(parent: Element, edit: Edit, frame: int) -> None:
    """With an `out` of -1 it is a point."""
    add_values(add(parent, "marker"), name=edit.marker, comment=edit.marker, **{"in": frame, "out": -1})


def add_links(element: Element, group: list[Item]) -> None:
    for item in group:
        link = add(element, "link")
        add_values(link, linkclipref=item.id, mediatype=item.kind, trackindex=item.track, clipindex=item.number)
        if item.feed and not item.feed.lane.is_mono:
            add_values(link, groupindex=item.feed.lane.number)
