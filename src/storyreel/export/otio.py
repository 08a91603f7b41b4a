"""An OpenTimelineIO timeline. The format has no links and no channels, so Resolve reads those from its own metadata."""

from pathlib import PurePath
from typing import Any

from opentimelineio import opentime, schema

from storyreel.export.cut_list import FACTS
from storyreel.export.edits import Edit, Sequence, one_line
from storyreel.export.lanes import Lane
from storyreel.export.locations import file_url
from storyreel.export.timecode import Clock


def otio_text(sequence: Sequence) -> str:
    start = opentime.RationalTime(sequence.first_frame, float(sequence.clock.rate))
    timeline = schema.Timeline(sequence.title, global_start_time=start)
    timeline.tracks.append(picture_track(sequence))
    for number, lane in enumerate(sequence.lanes, 1):
        timeline.tracks.append(sound_track(sequence, lane, f"A{number}"))
    return timeline.to_json_string()


def picture_track(sequence: Sequence) -> schema.Track:
    track = schema.Track("V1", kind=schema.TrackKind.Video)
    for number, edit in enumerate(sequence.edits, 1):
        shown = edit.picture.used if edit.picture else range(0)
        if shown:
            track.append(clip_of(edit, edit.path, shown, {"Link Group ID": number}))
            add_marker(track[-1], edit)
        if rest := len(edit.stretch.used) - len(shown):
            track.append(gap_of(rest, edit.clock))
        if edit.is_empty:
            add_marker(track[-1], edit)
    return track


def sound_track(sequence: Sequence, lane: Lane, name: str) -> schema.Track:
    kind = {"Audio Type": "Mono" if lane.is_mono else "Stereo"}
    track = schema.Track(name, kind=schema.TrackKind.Audio, metadata={"Resolve_OTIO": kind})
    for number, edit in enumerate(sequence.edits, 1):
        if feed := next((feed for feed in edit.feeds if feed.lane == lane), None):
            channels = [{"Source Channel ID": each, "Source Track ID": feed.track} for each in feed.channels]
            for_resolve = {"Link Group ID": number, "Channels": channels}
            track.append(clip_of(edit, feed.file.path, edit.stretch.used, for_resolve))
            if not edit.picture and feed == edit.feeds[0]:
                add_marker(track[-1], edit)
        else:
            track.append(gap_of(len(edit.stretch.used), edit.clock))
    return track


def clip_of(edit: Edit, path: PurePath, used: range, for_resolve: dict[str, Any]) -> schema.Clip:
    moment = edit.cut.moment
    about = {name: getattr(moment, name) for name in FACTS}
    return schema.Clip(
        one_line(path.name),
        schema.ExternalReference(file_url(path), time_range(edit.whole, edit.clock)),
        time_range(used, edit.clock),
        {"storyreel": {**about, "weak": moment.weak, "drop_frame": edit.clock.drop_frame}, "Resolve_OTIO": for_resolve},
    )


def add_marker(item: schema.Item, edit: Edit) -> None:
    if edit.marker:
        start = item.source_range.start_time
        item.markers.append(schema.Marker(edit.marker, opentime.TimeRange(start, opentime.RationalTime(0, start.rate))))


def gap_of(frames: int, clock: Clock) -> schema.Gap:
    return schema.Gap(source_range=time_range(range(frames), clock))


def time_range(frames: range, clock: Clock) -> opentime.TimeRange:
    return opentime.TimeRange(*(opentime.RationalTime(each, float(clock.rate)) for each in (frames.start, len(frames))))
