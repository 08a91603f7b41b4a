"""An OpenTimelineIO timeline."""

from opentimelineio import opentime, schema

from storyreel.export.edits import Edit, Sequence
from storyreel.export.timecode import Clock


def otio_text(sequence: Sequence) -> str:
    start = opentime.RationalTime(sequence.first_frame, float(sequence.clock.rate))
    timeline = schema.Timeline(sequence.title, global_start_time=start)
    for name, kind in (("V1", schema.TrackKind.Video), ("A1", schema.TrackKind.Audio)):
        track = schema.Track(name, kind=kind)
        for number, edit in enumerate(sequence.edits, 1):
            has_it = edit.media.width if kind == schema.TrackKind.Video else edit.media.sound_channels
            gap = schema.Gap(source_range=time_range(range(len(edit.used)), edit.clock))
            track.append(clip_of(edit, number) if has_it else gap)
        timeline.tracks.append(track)
    return timeline.to_json_string()


def clip_of(edit: Edit, number: int) -> schema.Clip:
    """The format has no links between picture and sound. Resolve reads them from its own metadata."""
    moment = edit.cut.moment
    about = {"title": moment.title, "words": moment.words, "rights": edit.cut.rights, "video_id": moment.video_id}
    return schema.Clip(
        edit.name,
        schema.ExternalReference(edit.path.as_uri(), time_range(edit.whole, edit.clock)),
        time_range(edit.used, edit.clock),
        {"storyreel": {**about, "drop_frame": edit.clock.drop_frame}, "Resolve_OTIO": {"Link Group ID": number}},
    )


def time_range(frames: range, clock: Clock) -> opentime.TimeRange:
    return opentime.TimeRange(*(opentime.RationalTime(each, float(clock.rate)) for each in (frames.start, len(frames))))
