"""A bad file costs only itself, and is reported with its cause."""

import os
import signal
import socket
import struct
import sys

import av
import pytest
from media import Track, clip, music, pattern, scene, write

from storyreel import Archive, InputError
from storyreel.core import limits
from storyreel.indexer import decoders
from storyreel.indexer.decoding import decode
from storyreel.indexer.events import DecodeRequest

CONTAINERS = {"ts": {}, "mkv": {}, "mp4": {"muxer": {"movflags": "+faststart"}}, "avi": {"codec": "mpeg4"}}


def footage():
    return scene("coffee", 4, pan=0.4) + scene("rocket", 4, pan=0.4) + scene("astronaut", 4, pan=0.4)


def outcomes(report):
    return {os.path.basename(file.path): (file.status, file.cause) for file in report}


@pytest.mark.parametrize("suffix", ["ts", "mkv", "mp4"])
@pytest.mark.parametrize("sound", [False, True])
def test_damage_in_the_middle_leaves_the_rest_and_names_the_place(small_archive, videos, suffix, sound):
    path = write(videos / f"a.{suffix}", footage(), tracks=[Track({0: music(12)})] * sound, **CONTAINERS[suffix])
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
        first, last = packets[135].pos, packets[160].pos
    with path.open("r+b") as file:
        file.seek(first + 20)
        file.write(bytes(last - first))
    (report,) = small_archive.index([videos], speech=False)
    assert report.status == "partial" and report.cause.startswith("damaged near 0:05.")
    assert [shot.start for shot in small_archive.video(path).shots][-1] == pytest.approx(8, abs=0.1)


def damage_in(path):
    return decode(DecodeRequest(str(path), 8, listen=False), lambda event: None).media.damage


@pytest.mark.parametrize("sound", [False, True])
@pytest.mark.parametrize(("lost", "filling"), [(1, b""), (3, b""), (1, b"\0"), (3, b"\0")])
def test_a_few_lost_frames_are_damage(videos, lost, filling, sound):
    path = write(videos / "a.ts", scene("coffee", 4, pan=0.4), tracks=[Track({0: music(4)})] * sound)
    with av.open(str(path)) as container:
        places = [packet.pos for packet in container.demux(video=0)]
    data, first, last = path.read_bytes(), places[55], places[55 + lost]
    path.write_bytes(data[:first] + filling * (last - first) + data[last:])
    assert damage_in(path).startswith("damaged near 0:02.")


@pytest.mark.parametrize("sound", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ts", {}), ("padded.ts", {"muxer": {"muxrate": "4000000"}}), ("a.mkv", {}), ("a.flv", {}), ("a.mp4", {})],
)
def test_a_variable_frame_rate_is_not_damage(videos, name, options, sound):
    times = [number / 25 for number in range(100) if number % 37 < 20 and number % 7 != 3]
    frames = scene("coffee", 4, size=(384, 256), pan=0.4)[: len(times)]
    assert damage_in(write(videos / name, frames, times=times, tracks=[Track({0: music(4)})] * sound, **options)) == ""


def test_a_recording_that_starts_and_stops_anywhere_is_whole(small_archive, videos):
    data = write(videos / "a.ts", footage()).read_bytes()
    (videos / "a.ts").write_bytes(data[188 * 101 : -5000])
    assert outcomes(small_archive.index([videos])) == {"a.ts": ("done", "")}


@pytest.mark.parametrize(("suffix", "options"), [("mp4", {}), *list(CONTAINERS.items())[1:]])
def test_a_half_copied_file_fails_until_it_changes(small_archive, videos, suffix, options):
    path = write(videos / f"a.{suffix}", footage(), **options)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    (report,) = small_archive.index([videos])
    assert report.status == "failed" and "half copied" in report.cause
    assert [(file.status, file.action) for file in small_archive.index([videos])] == [("failed", "unchanged")]
    path.write_bytes(whole)
    assert outcomes(small_archive.index([videos])) == {path.name: ("done", "")}


@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "libx264"), ("asf", "wmv2"), ("mp4", "libx264")])
def test_a_clock_that_starts_late_is_no_sign_of_a_half_copied_file(videos, suffix, codec):
    path = write(videos / f"late.{suffix}", pattern(1, 2, rate=25), rate=25, codec=codec, start=3, options={})
    media = decode(DecodeRequest(str(path), picture_side=32, listen=False), lambda event: None).media
    assert (media.duration, media.damage) == (pytest.approx(2, abs=0.05), "")


def test_the_batch_goes_on_past_files_that_are_not_videos(small_archive, videos):
    clip(videos / "good.mp4", 1)
    (videos / "empty.mp4").touch()
    (videos / "letter.mov").write_text("Dear archivist,\n" * 100)
    (videos / "dangling.mp4").symlink_to(videos / "nowhere")
    report = small_archive.index([videos, videos / "mistyped"])
    assert not report.ok
    assert outcomes(report) == {
        "good.mp4": ("done", ""),
        "empty.mp4": ("failed", "the file is empty"),
        "letter.mov": ("failed", "it is not a video or sound file in a known format, or its start is damaged"),
        "dangling.mp4": ("failed", "No such file or directory"),
        "mistyped": ("failed", "No such file or directory"),
    }
    assert small_archive.video(videos / "empty.mp4").status == "failed"


def test_playlists_are_refused_and_nothing_else_is_opened(small_archive, videos):
    os.mkfifo(videos / "pipe.ts")  # Opening it would block until the decoder is stopped for hanging.
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        lists = {
            "local.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\npipe.ts\n#EXT-X-ENDLIST\n",
            "remote.mp4": f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{url}\n#EXT-X-ENDLIST\n",
            "concat.avi": "ffconcat version 1.0\nfile pipe.ts\n",
            "dash.mkv": f'<MPD profiles="urn:mpeg:dash:profile:isoff-live:2011"><BaseURL>{url}</BaseURL></MPD>',
        }
        for name, text in lists.items():
            (videos / name).write_text(text)
        report = small_archive.index([videos, videos / "local.m3u8"])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert outcomes(report) == dict.fromkeys(
        lists, ("failed", "it is a playlist or a reference to other files; index those instead")
    )


@pytest.mark.usefixtures("new_decoders")
@pytest.mark.parametrize(
    ("blow", "cause"), [("SIGSEGV", "the decoder crashed on it"), ("SIGSTOP", "the decoder hung on it")]
)
def test_a_decoder_that_crashes_or_hangs_costs_one_file(tmp_path, videos, small_models, monkeypatch, blow, cause):
    for seed, name in enumerate(["a", "bad", "c", "d"]):
        clip(videos / f"{name}.mp4", seed)
    real = decoders.DecoderProcess.decode

    def struck(self, request, handle):
        if request.path.endswith("bad.mp4"):
            self.process.send_signal(getattr(signal, blow))
        return real(self, request, handle)

    with Archive(tmp_path / "a", **small_models, workers=1, decoder_timeout=3) as archive:
        with monkeypatch.context() as patch:
            patch.setattr(decoders.DecoderProcess, "decode", struck)
            report = archive.index([videos])
        assert [file.status for file in report] == ["done", "failed", "done", "done"]
        assert report.files[1].cause.startswith(cause)
        clip(videos / "new.mp4", 9)
        assert outcomes(archive.index(retry=True)) == {"bad.mp4": ("done", "")}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_legal_name_and_tag_is_indexed_and_shown(small_archive, videos, storyreel, small_models):
    names = [
        os.fsdecode(b"caf\xe9"),
        "100% [bold]real",
        "-dash",
        "concat:a|b",
        "a%03d",
        "new\nline\x1b[31m",
        "動画 #1?",
    ]
    for seed, name in enumerate(names):
        clip(videos / "plain.mp4", seed).rename(videos / f"{name}.mp4")
    tagged = clip(videos / "tag.avi", 99, codec="mpeg4", tags={"title": "cafe noir"})
    tagged.write_bytes(tagged.read_bytes().replace(b"cafe noir", b"caf\xe9 noir"))
    assert small_archive.index([videos]).ok
    assert small_archive.video(tagged).metadata.title == "caf\N{REPLACEMENT CHARACTER} noir"
    moments = small_archive.search("anything")
    assert {moment.path for moment in moments} == set(videos.iterdir())
    for command in (
        ["status"],
        ["search", "anything", "--out", "a.html"],
        ["search", "anything", "--json"],
        ["show", videos / f"{names[0]}.mp4"],
    ):
        done = storyreel(*command, "--archive", small_archive.path, STORYREEL_CACHE_DIR=small_models["cache_dir"])
        assert done.returncode == 0 and "caf" in done.stdout and "\x1b" not in done.stdout


@pytest.mark.usefixtures("new_decoders")
def test_input_past_the_limits_is_refused_under_a_memory_cap(small_archive, videos, monkeypatch):
    (videos / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 Ip A1:1 C420\nFRAME\n" + bytes(1000))
    write(videos / "endless.mkv", pattern(1)[:2], times=[0, 49 * 3600])
    with clip(videos / "wordy.mp4", 2).with_suffix(".srt").open("wb") as file:
        file.truncate(8 * 2**30)
    start = decoders.DecoderProcess.__init__

    def capped(self):
        import resource

        start(self)
        if hasattr(resource, "prlimit"):
            resource.prlimit(self.process.pid, resource.RLIMIT_DATA, (300 * 2**20,) * 2)

    monkeypatch.setattr(decoders.DecoderProcess, "__init__", capped)
    found = outcomes(small_archive.index([videos]))
    assert found["huge.y4m"] == ("failed", "its picture of 16000×16000 is over the limit of 142,606,336 pixels")
    assert found["endless.mkv"] == ("failed", "it is longer than the limit of 48 hours")
    assert found["wordy.mp4"] == ("partial", f"{videos / 'wordy.srt'}: it is larger than the limit of 64 MB")


def test_a_stream_that_states_no_length_is_stopped_at_the_limit(videos, monkeypatch):
    monkeypatch.setattr(limits, "DURATION_SECONDS", 2)
    with pytest.raises(InputError, match="longer than the limit"):
        decode(DecodeRequest(str(write(videos / "a.ts", scene("coffee", 4))), 32, False), lambda event: None)


def test_a_still_past_the_limit_is_refused_from_its_header(demo, tmp_path):
    (tmp_path / "huge.bmp").write_bytes(
        b"BM" + struct.pack("<IHHIIiiHHIIiiII", 0, 0, 0, 54, 40, 13000, 13000, 1, 24, 0, 0, 0, 0, 0, 0)
    )
    with pytest.raises(InputError, match=r"huge.bmp: the picture is over the limit"):
        demo.search(image=tmp_path / "huge.bmp")
