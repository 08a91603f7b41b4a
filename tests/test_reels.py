"""Reels, clips and previews, decoded again and read frame by frame."""

import io
import itertools
from fractions import Fraction

import av
import numpy as np
import pyloudnorm
import pytest
from media import SOUND_RATE, Track, film, scene, silence, srt, write
from numbered import counting, number_on, numbered, numbers_in, onsets, pips, sound_in
from PIL import Image

from storyreel import Archive, OfflineError, StoryreelError, UsageError
from storyreel.export import reel
from storyreel.media.previews import PreviewCache, browser_type, make_piece

NTSC = Fraction(30000, 1001)
LONG_GROUPS = {"preset": "medium", "g": "60", "bf": "3", "sc_threshold": "0"}
PCM = "pcm_s16le"


def interlace(stream):
    stream.codec_context.flags |= av.codec.context.Flags.interlaced_dct | av.codec.context.Flags.interlaced_me


def squeeze(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(2)


SOURCES = {
    "groups.mp4": {"options": LONG_GROUPS},
    "open groups.mkv": {"options": LONG_GROUPS | {"x264-params": "open-gop=1"}, "volume": 0.02},
    "ntsc.mov": {"rate": NTSC, "size": (384, 256), "volume": 0.6},
    "fifty.mp4": {"rate": 50},
    "slow.mp4": {"rate": 10},
    "offset.ts": {"codec": "mpeg2video", "start": 100, "options": {"bf": "2", "g": "15"}},
    "long groups.ts": {"start": 7, "options": LONG_GROUPS},
    "reordered.avi": {"codec": "mpeg4", "options": {"bf": "2"}, "tracks": [Track({0: pips(6)}, PCM)]},
    "rotated.mp4": {"turn": -1, "prepare": lambda stream: stream.set_display_rotation(90)},
    "anamorphic.mp4": {"size": (96, 128), "prepare": squeeze},
    "antiphase.mov": {"tracks": [Track({0: np.stack([pips(6), -pips(6)])}, PCM)]},
    "tracks.mxf": {"codec": "mpeg2video", "tracks": [Track({0: silence(6)}, PCM), Track({0: pips(6)}, PCM)]},
    "gap.mkv": {"tracks": [Track({1: pips(0.5), 2: pips(4)}, PCM)]},
}


@pytest.fixture(scope="module")
def library(tmp_path_factory, small_models):
    videos = tmp_path_factory.mktemp("numbered") / "videos"
    for name, options in SOURCES.items():
        counting(videos / name, **options)
    counting(videos / "mute.mp4", tracks=[])
    write(videos / "radio.wav", tracks=[Track({0: pips(6)}, PCM)])
    write(videos / "vfr.mp4", [numbered(n) for n in range(4)], times=[0, 0.04, 2, 3.96])
    halves = [
        counting(videos.parent / f"{n}.ts", 3, size=size, start=50 - 40 * n)
        for n, size in enumerate([(192, 128), (384, 256)])
    ]
    (videos / "spliced.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    (videos / "groups.srt").write_text(srt((1, 2.5, "First {\\b1} 1 &lt; 2"), (3, 5, "Zweite Zeile, größer")))
    with Archive(videos.parent / "archive", **small_models) as archive:
        assert archive.index([videos], speech=False).ok
        yield archive


def frames(archive, name, first, stop):
    """The place of those frames."""
    media = archive.source(archive.video(name).id).media
    return name, tuple(media.picture_start + float(frame / Fraction(media.frame_rate)) for frame in (first, stop))


@pytest.fixture(scope="module")
def mixed(library, tmp_path_factory):
    """From about 2.5 s to 4.5 s of every source. Gives the file, and each source's frames and chapter."""
    file, rates = tmp_path_factory.mktemp("reel") / "reel.mp4", [each.get("rate", 25) for each in SOURCES.values()]
    used = [range(round(2.5 * rate), round(4.5 * rate)) for rate in rates]
    library.export(
        [frames(library, name, each.start, each.stop) for name, each in zip(SOURCES, used, strict=True)], file
    )
    with av.open(file) as container:
        chapters = [
            (each["start"] * each["time_base"], each["end"] * each["time_base"], each["metadata"]["title"])
            for each in container.chapters()
        ]
    return file, dict(zip(SOURCES, zip(used, rates, chapters, strict=True), strict=True))


@pytest.mark.parametrize("name", SOURCES)
def test_each_clip_has_its_own_frames_and_its_sound_in_step(mixed, name):
    file, (used, rate, (start, end, title)) = mixed[0], mixed[1][name]
    shown = numbers_in(file)[round(25 * start) : round(25 * end)]
    assert (shown[0], shown[-1]) == (used[0], used[-1]) and shown == sorted(shown) and name in title
    assert rate != 25 or shown == list(used)
    sound = sound_in(file)[round(start * SOUND_RATE) : round(end * SOUND_RATE)]
    # MPEG-TS and Matroska keep AAC's run-up, and AVI the picture's delay: those files are themselves a frame out.
    slack = 0.045 if name.endswith((".ts", ".mkv", ".avi")) else 0.003
    assert onsets(sound.mean(axis=1)) == pytest.approx(np.array([3, 4]) - used[0] / float(rate), abs=slack)
    assert pyloudnorm.Meter(SOUND_RATE).integrated_loudness(sound) == pytest.approx(-23, abs=1)


def test_the_reel_has_one_size_and_subtitles(mixed):
    with av.open(mixed[0]) as container:
        video, audio = container.streams.video[0], container.streams.audio[0]
        assert (video.codec_context.width, video.codec_context.height, video.average_rate) == (384, 256, 25)
        assert float(audio.duration * audio.time_base) == pytest.approx(video.frames / 25, abs=0.001)
        cues = [
            (round(float(each.pts * each.time_base), 2), bytes(each)[2:].decode())
            for each in container.demux(subtitles=0)
            if each.size > 2
        ]
    assert cues == [(0.52, "Zweite Zeile, größer")]


def test_sound_stays_in_step_over_many_cuts_at_a_fractional_rate(library, tmp_path):
    library.export([frames(library, "ntsc.mov", 27, 40)] * 60, tmp_path / "a.mp4")
    assert numbers_in(tmp_path / "a.mp4") == list(range(27, 40)) * 60
    expected = 1 + (13 * np.arange(60) - 27) / float(NTSC)
    assert onsets(sound_in(tmp_path / "a.mp4")[:, 0]) == pytest.approx(expected, abs=0.003)


def test_files_without_sound_or_picture_or_a_steady_clock(library, tmp_path):
    places = [("mute.mp4", (1, 2)), ("radio.wav", (0.6, 1.6)), ("vfr.mp4", (1, 3)), ("spliced.ts", (2, 5))]
    library.export(places, tmp_path / "a.mp4")
    shown = numbers_in(tmp_path / "a.mp4")
    assert shown[:100] == [*range(25, 50), *[-1] * 25, *[1] * 25, *[2] * 25]
    spliced = [number for number, _ in itertools.groupby(shown[100:])]
    assert len(shown) == 175 and spliced == [*range(spliced[0], 75), *range(spliced[-1] + 1)] and spliced[0] in (49, 50)
    assert onsets(sound_in(tmp_path / "a.mp4")[: 4 * SOUND_RATE, 0]) == pytest.approx([1.4], abs=0.003)


def test_interlaced_pictures_are_not_combed_and_hdr_looks_like_its_thumbnail(small_archive, videos, tmp_path):
    combed = np.zeros((128, 192, 3), np.uint8)
    combed[::2, 24:48] = combed[1::2, :24] = 220  # A bar that moves its own width from field to field.
    moving = [np.roll(combed, 48 * number, axis=1) for number in range(25)]
    write(videos / "combed.ts", moving, codec="mpeg2video", prepare=interlace)

    def as_hlg(stream):
        stream.codec_context.pix_fmt, coder = "yuv420p10le", stream.codec_context
        coder.color_trc, coder.color_primaries, coder.colorspace = 18, 9, 9

    write(videos / "hlg.mp4", [numbered(5) // np.uint8([1, 2, 3])] * 25, prepare=as_hlg)
    small_archive.index([videos])
    small_archive.export(["combed.ts", "hlg.mp4"], tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as container:
        pictures = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    assert np.abs(np.diff(pictures[10], axis=0)).mean() < 10 < np.abs(np.diff(combed.astype(int), axis=0)).mean()
    assert np.abs(pictures[-5] - np.asarray(Image.open(small_archive.moment("hlg.mp4", 0).thumbnail))).mean() < 5


def test_a_folder_gets_one_clip_for_each_moment_with_its_handles(library, tmp_path):
    library.export(
        [frames(library, "fifty.mp4", 60, 80), frames(library, "groups.mp4", 2, 149)], tmp_path / "clips", handles=0.2
    )
    clips = sorted((tmp_path / "clips").iterdir())
    assert [each.name for each in clips] == ["01 fifty 1.0s.mp4", "02 groups 0.0s.mp4"]
    assert list(map(numbers_in, clips)) == [list(range(50, 90)), list(range(150))]


def test_sources_and_other_peoples_videos_are_never_overwritten(library, tmp_path):
    source, place = library.video("groups.mp4").path, [("mute.mp4", (0, 1))]
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "hard.edl").hardlink_to(source)
    before = [file.read_bytes() for file in (source, source.with_suffix(".srt"), counting(tmp_path / "theirs.mp4", 1))]
    for name in (source, "link.csv", "hard.edl", "theirs.mp4"):
        with pytest.raises(UsageError, match="choose another name"):
            library.export(place, tmp_path / name)
    with pytest.raises(UsageError, match="never overwritten"):
        library.export(library.video("groups.mp4"), source.with_suffix(".srt"))
    assert before == [file.read_bytes() for file in (source, source.with_suffix(".srt"), tmp_path / "theirs.mp4")]
    for stop in (1, 2):
        library.export([("mute.mp4", (0, stop))], tmp_path / "ours.mp4")
    assert len(numbers_in(tmp_path / "ours.mp4")) == 50


@pytest.mark.parametrize("name", ["a.mp4", "clips"])
def test_a_failed_export_leaves_nothing(library, tmp_path, monkeypatch, name):
    real, calls = reel.encode_picture, itertools.count()

    def fill_the_disk(*arguments, **options):
        if next(calls) > 40:
            raise OSError(28, "No space left on device")
        return real(*arguments, **options)

    monkeypatch.setattr(reel, "encode_picture", fill_the_disk)
    with pytest.raises(StoryreelError, match=f"{name}: No space left"):
        library.export([("mute.mp4", (0, 1))] * 3, tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_an_offline_or_changed_source_is_named_and_a_timeline_needs_neither(small_archive, videos, tmp_path):
    small_archive.index([counting(videos / "a.mp4", 1), counting(videos / "b.mp4", 2)], speech=False)
    (videos / "a.mp4").unlink()
    counting(videos / "b.mp4", 3)
    for name, cause in (("a.mp4", "it is offline"), ("b.mp4", "it has changed")):
        with pytest.raises(OfflineError, match=f"{name}: {cause}"):
            small_archive.export([name], tmp_path / "reel.mp4")
    small_archive.export(["a.mp4", "b.mp4"], tmp_path / "a.edl")
    assert (tmp_path / "a.edl").read_text().count("FROM CLIP NAME") == 2


@pytest.mark.parametrize("name", ["tracks.mxf", "long groups.ts", "reordered.avi"])
def test_preview_pieces_join_up_to_the_whole_video(library, name):
    source = library.source(library.video(name).id)
    pieces = [make_piece(source, number) for number in (0, 1)]
    shown = [number for number, _ in itertools.groupby(n for piece in pieces for n in numbers_in(io.BytesIO(piece)))]
    assert shown == list(range(150)) and not browser_type(source)
    assert len(sound_in(io.BytesIO(pieces[0]))) == 3.2 * SOUND_RATE
    assert onsets(sound_in(io.BytesIO(pieces[1]))[4800:, 0]) + 3.3 == pytest.approx([4, 5], abs=0.05)


def test_the_preview_cache_is_bounded_and_keeps_what_is_used(library, tmp_path):
    source = library.source(library.video("mute.mp4").id)
    cache = PreviewCache(tmp_path, int(2.5 * len(make_piece(source, 0))))
    for name in "abacad":
        with av.open(io.BytesIO(cache.piece(name, source, 0))) as container:
            assert number_on(next(container.decode(video=0)).to_ndarray(format="rgb24")) == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a-0.mp4", "d-0.mp4"]


def brightness_of(file):
    with av.open(file) as container:
        return np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)], float)


def test_a_credit_is_burnt_into_the_corner_and_can_be_read(archive, videos, tmp_path):
    film(videos / "Harbour report.mp4", scene("coffee", 3, (640, 360)))
    (videos / "Harbour report.info.json").write_text('{"upload_date": "19990517"}')
    archive.index([videos])
    for credit in (False, True):
        archive.export(["Harbour report.mp4"], tmp_path / f"{credit}.mp4", credit=credit)
    plain, credited = (brightness_of(tmp_path / f"{each}.mp4") for each in (False, True))
    assert plain.shape == credited.shape and np.abs(plain - credited)[:, 60:].mean() < 2
    archive.index([tmp_path / "True.mp4"])
    (line,) = archive.video("True.mp4").screen_text
    assert "1999-05-17" in line.text and "Harbour report" in line.text


def test_a_cut_in_the_middle_of_a_wave_does_not_click(archive, videos, tmp_path):
    hum = 0.3 * np.sin(2 * np.pi * 110.3 * np.arange(6 * SOUND_RATE) / SOUND_RATE).astype(np.float32)
    counting(videos / "hum.mov", tracks=[Track({0: hum}, PCM)])
    archive.index([videos], speech=False, screen=False)
    archive.export([("hum.mov", (0.52 + 1.36 * n, 1.52 + 1.36 * n)) for n in range(4)], tmp_path / "a.mp4")
    sound = sound_in(tmp_path / "a.mp4")[:, 0]
    assert np.abs(np.diff(sound)).max() < 0.05 * np.abs(sound).max()
