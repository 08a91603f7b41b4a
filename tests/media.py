"""Builds the tiny media files that the tests use, with PyAV alone."""

import io
import itertools
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image
from skimage import data

from storyreel.indexer.decoding import decode
from storyreel.indexer.events import DecodeRequest, Picture

SIZE = (192, 128)
RATE = 25
SOUND_RATE = 48_000


@cache
def photograph(name):
    return Image.fromarray(getattr(data, name)()).convert("RGB")


def scene(name, seconds=2.0, size=SIZE, rate=RATE, pan=0.03):
    """The frames of a slow pan across one of scikit-image's photographs."""
    image, count = photograph(name), round(seconds * rate)
    width, height = image.width * (0.999 - pan), image.height * 0.9
    lefts = np.linspace(0, image.width * pan, count)
    return [np.asarray(image.resize(size, Image.Resampling.BILINEAR, (x, 0, x + width, height))) for x in lefts]


def flat(colour, seconds=2.0, size=SIZE, rate=RATE):
    return [np.full((size[1], size[0], 3), colour, np.uint8)] * round(seconds * rate)


def blend(a, b, share):
    return np.round(a * (1.0 - share) + b * share).astype(np.uint8)


def dissolve(a, b, frames):
    return a[:-frames] + [blend(a[-frames + n], b[n], (n + 0.5) / frames) for n in range(frames)] + b[frames:]


def pattern(seed, seconds=1.0, rate=5):
    """A picture that no other seed gives."""
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return [blocks.repeat(16, axis=0).repeat(16, axis=1)] * round(seconds * rate)


def voice_file(suffix=".onnx"):
    from storyreel.models.files import hub_client

    name = f"en/en_US/ljspeech/medium/en_US-ljspeech-medium{suffix}"
    return hub_client().hf_hub_download("rhasspy/piper-voices", name)


@cache
def _voice():
    from piper_tts import PiperVoice

    return PiperVoice.load(voice_file(), voice_file(".onnx.json"))


@cache
def spoken(text):
    """The text read aloud by a neural voice, without randomness, as mono samples."""
    from piper_tts import SynthesisConfig
    from scipy.signal import resample_poly

    voice = _voice()
    chunks = voice.synthesize(text, SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return (0.5 * resample_poly(samples, SOUND_RATE, voice.config.sample_rate)).astype(np.float32)


def recording(file):
    """A sound file's samples."""
    with av.open(str(file)) as container:
        resampler = av.AudioResampler("flt", "mono", SOUND_RATE)
        return np.concatenate(
            [part.to_ndarray()[0] for frame in container.decode() for part in resampler.resample(frame)]
        )


def silence(seconds):
    return np.zeros(round(seconds * SOUND_RATE), np.float32)


def music(seconds):
    time = np.arange(round(seconds * SOUND_RATE)) / SOUND_RATE
    pitch = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], 1000)[(time * 4).astype(int)] / 12)
    tone = sum(np.sin(2 * np.pi * pitch * overtone * time) / overtone for overtone in (1, 2, 3))
    return (0.2 * tone * np.exp(-8 * (time % 0.25))).astype(np.float32)


@dataclass
class Track:
    """`pieces` maps a start time to samples: (n,) for mono or (2, n) for stereo. The gaps have no packets."""

    pieces: dict
    codec: str = "aac"


def write(
    path,
    frames=(),
    *,
    rate=RATE,
    times=None,
    codec="libx264",
    tracks=(),
    subtitles=None,
    tags=None,
    start=0,
    options=None,
    prepare=None,
    muxer=None,
    chapters=None,
):
    """`prepare` may change the video stream before it is opened. `subtitles` are files to put inside.

    That is one file, or a mapping from each to its track's tags, among which may be a `disposition`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", options={"fflags": "+bitexact", **(muxer or {})}) as container:
        container.metadata.update(tags or {})
        if chapters:
            container.set_chapters(chapters)
        video = _add_video(container, frames[0], rate, codec, options, times, prepare) if len(frames) else None
        sounds = [_add_sound(container, track) for track in tracks]
        inside = subtitles if isinstance(subtitles, dict) else {subtitles: {}} if subtitles else {}
        packets = [packet for file, tags in inside.items() for packet in _subtitle_packets(container, file, **tags)]
        container.start_encoding()
        for number, picture in enumerate(frames):
            frame = picture if isinstance(picture, av.VideoFrame) else av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.time_base = video.codec_context.time_base
            frame.pts = round((start + (times[number] if times else number / rate)) / frame.time_base)
            packets += video.encode(frame)
        packets += video.encode() if video else []
        for stream, track in zip(sounds, tracks, strict=True):
            packets += _sound_packets(stream, track, start)
        container.mux(sorted(packets, key=lambda each: (each.pts if each.dts is None else each.dts) * each.time_base))
    return path


def _add_video(container, first, rate, codec, options, times, prepare):
    height, width = (first.height, first.width) if isinstance(first, av.VideoFrame) else first.shape[:2]
    defaults = (
        {"preset": "ultrafast", "g": "25", "crf": "18"}
        if codec == "libx264"
        else {}
        if codec.startswith("libvpx")
        else {"qmax": "4"}
    )
    stream = container.add_stream(codec, rate, defaults | (options or {}), width=width, height=height)
    stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    stream.codec_context.thread_count = 1
    stream.codec_context.time_base = Fraction(1, 1000) if times else 1 / Fraction(rate)
    if prepare:
        prepare(stream)
    return stream


def _add_sound(container, track):
    stereo = next(iter(track.pieces.values())).ndim == 2
    return container.add_stream(track.codec, SOUND_RATE, layout="stereo" if stereo else "mono")


def _sound_packets(stream, track, start):
    packets = []
    for time, samples in track.pieces.items():
        samples = np.atleast_2d(samples)
        samples = np.pad(samples, ((0, 0), (0, -samples.shape[1] % 1024)))
        for at in range(0, samples.shape[1], 1024):
            frame = av.AudioFrame.from_ndarray(
                samples[:, at : at + 1024].copy(), "fltp", stream.codec_context.layout.name
            )
            frame.sample_rate, frame.time_base = SOUND_RATE, Fraction(1, SOUND_RATE)
            frame.pts = round((start + time) * SOUND_RATE) + at
            packets += stream.encode(frame)
    return packets + stream.encode()


def _subtitle_packets(container, file, disposition=0, **tags):
    with av.open(str(file)) as source:
        stream = container.add_stream_from_template(source.streams[0])
        stream.metadata.update(tags)
        stream.disposition = disposition
        packets = [packet for packet in source.demux() if packet.size]
    for packet in packets:
        packet.stream = stream
    return packets


def with_messages(path, plain, messages, tags=None):
    """A copy of the H.264 transport stream `plain`. `messages` maps a frame's number to an SEI (type, payload)."""
    with av.open(str(plain)) as source, av.open(str(path), "w") as copy:
        copy.metadata.update(tags or {})
        streams = [copy.add_stream_from_template(stream) for stream in source.streams]
        numbers = itertools.count()
        for old in (packet for packet in source.demux() if packet.size):
            data = bytes(old)
            if old.stream.type == "video" and (message := messages.get(next(numbers))):
                kind, payload = message
                unit = b"\0\0\1\6" + bytes([kind, len(payload)]) + payload.replace(b"\0\0", b"\0\0\3") + b"\x80"
                first_slice = re.search(b"\0\0\1[\x65\x41]", data).start()
                data = data[:first_slice] + unit + data[first_slice:]
            new = av.Packet(data)
            new.stream, new.time_base, new.is_keyframe = streams[old.stream_index], old.time_base, old.is_keyframe
            new.pts, new.dts = old.pts, old.dts
            copy.mux(new)
    return path


def pictures_of(path):
    events = []
    decoded = decode(DecodeRequest(str(path), picture_side=64, listen=False), events.append)
    return decoded, [event for event in events if isinstance(event, Picture)]


def thumbnail(picture):
    return np.asarray(Image.open(io.BytesIO(picture.thumbnail))).astype(float)


def srt(*cues):
    """From (start, end, text)."""

    def stamp(seconds):
        return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{seconds % 60:06.3f}".replace(".", ",")

    return "".join(f"{n}\n{stamp(start)} --> {stamp(end)}\n{text}\n\n" for n, (start, end, text) in enumerate(cues, 1))


def film(path, frames, *cues, **options):
    """A video, with subtitles beside it if there are cues."""
    write(path, frames, **options)
    if cues:
        path.with_suffix(".srt").write_text(srt(*cues), encoding="utf-8")
    return path


def clip(path, seed, *cues, seconds=1.0, **options):
    """The cheapest video that differs from every other seed's."""
    return film(path, pattern(seed, seconds), *cues, rate=5, **options)
