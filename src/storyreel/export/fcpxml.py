"""Final Cut Pro XML, version 1.8. OpenTimelineIO's writer fails on fractional rates."""

from fractions import Fraction
from pathlib import PurePath
from xml.etree.ElementTree import Element

from storyreel.export.edits import Edit, Sequence, one_line
from storyreel.export.locations import file_url
from storyreel.export.markup import add, add_values, xml_text
from storyreel.export.timecode import Clock

CONFORMED_RATES = ("23.98", "24", "25", "29.97", "30", "47.95", "48", "50", "59.94", "60")


def fcpxml_text(sequence: Sequence) -> str:
    root, clock, (width, height) = Element("fcpxml", version="1.8"), sequence.clock, sequence.size
    resources, assets = add(root, "resources"), dict[PurePath, Element]()
    project = add(add(add(root, "library"), "event", name="storyreel"), "project", name=sequence.title)
    top = add(
        project,
        "sequence",
        format=add_format(resources, clock, width=width, height=height),
        duration=seconds(sequence.frames, clock),
        tcStart=seconds(sequence.first_frame, clock),
        tcFormat=counting_mode(clock),
        audioLayout="stereo",
        audioRate="48k",
    )
    spine = add(top, "spine")

    def add_clip(parent: Element, edit: Edit, path: PurePath, **place: object) -> Element:
        """An asset-clip brings its asset's picture and sound as one."""
        if path not in assets:
            assets[path] = add_asset(resources, edit, path)
        asset = assets[path].attrib
        return add(
            parent,
            "asset-clip",
            ref=asset["id"],
            name=asset["name"],
            **place,
            start=seconds(edit.stretch.used.start, edit.clock),
            duration=seconds(len(edit.stretch.record), clock),
            **({"format": asset["format"]} if "format" in asset else {}),
            tcFormat=counting_mode(edit.clock),
        )

    for edit in sequence.edits:
        offset = seconds(sequence.first_frame + edit.stretch.record.start, clock)
        if edit.is_empty:
            gap = add(spine, "gap", offset=offset, start="0s", duration=seconds(len(edit.stretch.record), clock))
            add_marker(gap, edit)
            continue
        clip = add_clip(spine, edit, edit.path, offset=offset)
        add_values(clip, note=edit.note)
        if edit.clock.rate != clock.rate:
            add_real_speed(clip, edit.clock.rate)
        if edit.media.width:
            add(clip, "adjust-conform", type="fit")
        for number, file in enumerate((file for file in edit.sound_files if file.path != edit.path), 1):
            add_clip(clip, edit, file.path, lane=-number, offset=clip.get("start"))  # On its parent's clock.
        add_marker(clip, edit)
    return xml_text(root)


def add_marker(clip: Element, edit: Edit) -> None:
    if edit.marker:
        add(clip, "marker", start=clip.get("start"), duration=seconds(1, edit.clock), value=edit.marker)


def add_real_speed(clip: Element, rate: Fraction) -> None:
    """Or a near rate would be played frame for frame. The format has names for only some rates."""
    name = f"{float(rate):.4g}"
    add(clip, "conform-rate", scaleEnabled=0, **({"srcFrameRate": name} if name in CONFORMED_RATES else {}))


def add_format(resources: Element, clock: Clock, **shape: int) -> str:
    name = f"r{len(resources) + 1}"
    add(resources, "format", id=name, frameDuration=seconds(1, clock), **shape)
    return name


def add_asset(resources: Element, edit: Edit, path: PurePath) -> Element:
    traits = dict[str, object]()
    if edit.media.width and path == edit.path:
        traits |= {"hasVideo": 1, "format": add_format(resources, edit.clock, **picture_shape(edit))}
    if tracks := edit.sound_tracks_in(path):
        traits |= {"hasAudio": 1, "audioSources": len(tracks), "audioChannels": sum(tracks)}
    names = {"id": f"r{len(resources) + 1}", "name": one_line(path.name), "src": file_url(path)}
    times = {"start": seconds(edit.whole.start, edit.clock), "duration": seconds(len(edit.whole), edit.clock)}
    return add(resources, "asset", **names, **times, **traits)


def picture_shape(edit: Edit) -> dict[str, int]:
    """Stored pixels, but upright: Final Cut and Resolve obey a file's rotation flag themselves."""
    media, layout = edit.media, edit.layout
    width, height = (layout.height, layout.width) if layout.quarter_turns % 2 else (layout.width, layout.height)
    pixel = Fraction(media.width * height, media.height * width)
    aspect = {} if pixel == 1 else {"paspH": pixel.numerator, "paspV": pixel.denominator}
    return {"width": width, "height": height, **aspect}


def seconds(frames: int, clock: Clock) -> str:
    """Exact, as a fraction."""
    frame: Fraction = 1 / clock.rate
    return f"{frames * frame.numerator}/{frame.denominator}s"


def counting_mode(clock: Clock) -> str:
    return "DF" if clock.drop_frame else "NDF"
