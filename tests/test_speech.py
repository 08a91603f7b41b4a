"""Spoken sentences, in files whose sound is awkward."""

from pathlib import Path

import av
import numpy as np
import pytest
from media import SOUND_RATE, Track, music, pattern, recording, scene, silence, spoken, srt, write

from storyreel import Archive
from storyreel.models import encoder
from storyreel.models.speech.parakeet import Parakeet
from storyreel.tracks.pictures import PicturesTrack
from storyreel.tracks.speech import SpeechTrack
from storyreel.workflows import relink

RIVER = "The river flooded the old town during the night."
BRIDGE = "Engineers will inspect the bridge tomorrow morning."
# A person reading "Por favor deje su mensaje después del tono…", from Debian's asterisk-core-sounds-es-wav.
SPANISH = Path("/usr/share/asterisk/sounds/es_MX_f_Allison/vm-intro.wav")


def pictures(seed, seconds):
    return {"frames": pattern(seed, seconds, rate=25)}


def cover_art(stream):
    stream.disposition = av.stream.Disposition.attached_pic


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    folder, river, bridge = tmp_path_factory.mktemp("speech"), spoken(RIVER), spoken(BRIDGE)
    pcm, both = "pcm_s16le", np.concatenate([river, silence(3)])
    long_talk = {7.0 * n: river if n % 2 else bridge for n in range(14)}
    files = {
        "plain.mp4": {**pictures(1, 5), "tracks": [Track({1: river})]},
        "offset.ts": {**pictures(2, 5), "tracks": [Track({1: river})], "start": 600},
        "gap.mkv": {**pictures(3, 16), "tracks": [Track({0: river, 12: bridge}, pcm)]},
        "late.mkv": {**pictures(4, 50), "tracks": [Track({45: river})]},
        "tracks.mxf": {
            **pictures(6, 4),
            "codec": "mpeg2video",
            "tracks": [Track({0: silence(4)}, pcm), Track({0: both[: 4 * SOUND_RATE]}, pcm)],
        },
        "two microphones.mov": {
            **pictures(7, 10),
            "tracks": [Track({0: both}, pcm), Track({0: np.concatenate([silence(5), bridge])}, pcm)],
        },
        "dubbed.mkv": {**pictures(8, 5), "tracks": [Track({0: bridge}), Track({0: river})]},
        "antiphase.mov": {**pictures(9, 4), "tracks": [Track({0: np.stack([river, -river])}, pcm)]},
        "cover.mp4": {
            "frames": scene("coffee", 0.04),
            "codec": "mjpeg",
            "prepare": cover_art,
            "tracks": [Track({0: bridge})],
        },
        "radio.wav": {"tracks": [Track({0: river}, pcm)]},
        "mute.mp4": pictures(10, 3),
        "silence.mp4": {**pictures(11, 5), "tracks": [Track({0: silence(5)})]},
        "music.mp4": {**pictures(12, 20), "tracks": [Track({0: music(20)})]},
        "long.mkv": {"tracks": [Track(long_talk, pcm)]},
    }
    for name, options in files.items():
        write(folder / name, **options)
    with Archive(tmp_path_factory.mktemp("heard") / "a") as archive:
        assert [(file.status, file.cause) for file in archive.index([folder])] == [("done", "")] * len(files)
        yield archive


def text_of(video):
    return " ".join(line.text for line in video.transcript).lower()


def time_of(video, word):
    return next(line.start for line in video.transcript if word in line.text.lower())


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("plain.mp4", {"river": 1}),
        ("offset.ts", {"river": 1}),
        ("gap.mkv", {"river": 0, "bridge": 12}),
        ("late.mkv", {"river": 45}),
        ("tracks.mxf", {"river": 0}),
        ("two microphones.mov", {"river": 0, "bridge": 5}),
        ("antiphase.mov", {"river": 0}),
        ("cover.mp4", {"bridge": 0}),
        ("radio.wav", {"river": 0}),
    ],
)
def test_words_are_heard_when_they_are_said(heard, name, times):
    assert {word: time_of(heard.video(name), word) for word in times} == pytest.approx(times, abs=0.5)


def test_a_first_timestamp_that_is_not_zero_does_not_count(heard):
    video = heard.video("offset.ts")
    assert (video.shots[0].start, video.duration) == pytest.approx((0, 5), abs=0.1)


def test_each_sentence_of_a_long_talk_is_heard_once_across_windows(heard):
    lines = heard.video("long.mkv").transcript
    assert [line.start for line in lines] == pytest.approx([7.0 * n for n in range(14)], abs=0.6)
    assert all(("river" if n % 2 else "bridge") in line.text for n, line in enumerate(lines))


def test_a_dub_is_not_mixed_in(heard):
    assert "bridge" in text_of(heard.video("dubbed.mkv")) and "river" not in text_of(heard.video("dubbed.mkv"))


def test_the_language_comes_from_speech_that_starts_late(archive, videos, needs):
    needs(SPANISH.exists(), "asterisk-core-sounds-es-wav")
    path = write(videos / "a.mp4", tracks=[Track({0: np.concatenate([music(36), recording(SPANISH)])})])
    archive.index([videos])
    assert archive.video(path).transcript[0].start == pytest.approx(36, abs=0.6)
    assert "por favor" in text_of(archive.video(path)) and "mensaje" in text_of(archive.video(path))


@pytest.mark.parametrize("name", ["mute.mp4", "silence.mp4", "music.mp4"])
def test_no_words_are_invented(heard, name):
    assert heard.video(name).transcript == [] and heard.video(name).keyframes


def test_cover_art_is_not_footage(heard):
    assert heard.video("cover.mp4").keyframes == []
    moment = next(each for each in heard.search('"inspect the bridge"') if each.path.name == "cover.mp4")
    assert moment.thumbnail is None and "bridge" in moment.words


def test_speech_skipped_now_is_recognised_later_without_the_pictures(archive, videos, monkeypatch):
    path = write(videos / "a.mp4", **pictures(1, 4), tracks=[Track({0: spoken(RIVER)})])
    archive.index([videos], speech=False)
    assert archive.video(path).transcript == []
    assert [file.action for file in archive.index([videos], speech=False)] == ["unchanged"]
    monkeypatch.setattr(PicturesTrack, "observer", None)
    assert [file.action for file in archive.index([videos])] == ["updated"]
    assert "river" in text_of(archive.video(path))


def test_subtitles_take_the_place_of_recognition_until_they_go(archive, videos, tmp_path, monkeypatch):
    (tmp_path / "inner.srt").write_text(srt((1, 2, "<i>Written</i> inside, café")), encoding="utf-8")
    sound = [Track({0: spoken(RIVER)})]
    inside = write(videos / "inside.mkv", **pictures(1, 4), tracks=sound, subtitles=tmp_path / "inner.srt")
    beside = write(videos / "beside.mp4", **pictures(2, 4), tracks=sound)
    beside.with_suffix(".srt").write_text(srt((1, 2, "Written beside")))
    with monkeypatch.context() as patch:
        patch.setattr(SpeechTrack, "run", None)
        archive.index([videos])
    assert [(line.start, line.end, line.text) for line in archive.video(inside).transcript] == [
        (1, 2, "Written inside, café")
    ]
    assert text_of(archive.video(beside)) == "written beside"
    beside.with_suffix(".srt").unlink()
    archive.index([videos])
    assert "river" in text_of(archive.video(beside))


def test_an_empty_subtitle_track_does_not_silence_the_speech(archive, videos, tmp_path):
    (tmp_path / "inner.srt").write_text(srt((1, 2, "<i> </i>")))
    path = write(
        videos / "a.mkv", **pictures(1, 4), tracks=[Track({0: spoken(RIVER)})], subtitles=tmp_path / "inner.srt"
    )
    archive.index([videos])
    assert "river" in text_of(archive.video(path))


@pytest.mark.unloads_speech
def test_the_recognisers_are_unloaded_before_the_link_models_are_fitted(archive, videos, monkeypatch):
    write(videos / "a.wav", tracks=[Track({0: spoken(RIVER)}, "pcm_s16le")])
    loaded, fit = [], relink.fit_apart
    monkeypatch.setattr(encoder, "_loaded", dict(encoder._loaded))  # Later tests need not load them again.

    def note(*arguments, **options):
        loaded.append(any(isinstance(each, Parakeet) for each in encoder._loaded.values()))
        return fit(*arguments, **options)

    monkeypatch.setattr(relink, "fit_apart", note)
    archive.index([videos])
    assert "river" in text_of(archive.video("a.wav")) and loaded == [False]
