"""Final Cut Pro XML, version 1.8. OpenTimelineIO's writer fails on fractional rates."""

from fractions import Fraction
from xml.etree.ElementTree import Element

from storyreel.export.edits import Edit, Sequence
from storyreel.export.markup import add, add_values, xml_text
from storyreel.export.timecode import Clock


def fcpxml_text(sequence: Sequence) -> str:
    root, clock = Element("fcpxml", version="1.8"), sequence.clock
    resources, assets = add(root, "resources"), dict[str, str]()
    project = add(add(add(root, "library"), "event", name="storyreel"), "project", name=sequence.title)
    spine = add(
        add(
            project,
            "sequence",
            format=add_format(resources, clock, *sequence.size),
            duration=seconds(sequence.edits[-1].record.stop, clock),
            tcStart=seconds(sequence.first_frame, clock),
            tcFormat=counting_mode(clock),
        ),
        "spine",
    )
    for edit in sequence.edits:
        if (url := edit.path.as_uri()) not in assets:
            assets[url] = add_asset(resources, edit)
        clip = add(
            spine,
            "asset-clip",  # It brings the asset's picture and sound as one.
            ref=assets[url],
            name=edit.name,
            offset=seconds(sequence.first_frame + edit.record.start, clock),
            start=seconds(edit.used.start, edit.clock),
            duration=seconds(len(edit.record), clock),
            tcFormat=counting_mode(edit.clock),
        )
        add_values(clip, note=edit.note)
        if edit.clock.rate != clock.rate:  # Or a near rate would be played frame for frame, at the wrong speed.
            add(clip, "conform-rate", scaleEnabled=0)
    return xml_text(root)


def add_format(resources: Element, clock: Clock, width: int, height: int) -> str:
    name = f"r{len(resources) + 1}"
    add(resources, "format", id=name, frameDuration=seconds(1, clock), width=width, height=height)
    return name


def add_asset(resources: Element, edit: Edit) -> str:
    media, traits = edit.media, dict[str, object]()
    if media.width:
        traits |= {"hasVideo": 1, "format": add_format(resources, edit.clock, media.width, media.height)}
    if media.sound_channels:
        traits |= {"hasAudio": 1, "audioSources": 1, "audioChannels": media.sound_channels}
    name, start, duration = f"r{len(resources) + 1}", edit.whole.start, len(edit.whole)
    times = {"start": seconds(start, edit.clock), "duration": seconds(duration, edit.clock)}
    add(resources, "asset", id=name, name=edit.name, src=edit.path.as_uri(), **times, **traits)
    return name


def seconds(frames: int, clock: Clock) -> str:
    """Exact, as a fraction."""
    frame: Fraction = 1 / clock.rate
    return f"{frames * frame.numerator}/{frame.denominator}s"


def counting_mode(clock: Clock) -> str:
    return "DF" if clock.drop_frame else "NDF"
