"""NVDEC against software, through the indexer's own pass over a file."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from media import scene, write

from gpu_checks import PHOTOS, Skipped
from storyreel.indexer.decoding import decode
from storyreel.indexer.events import DecodeRequest, Picture

SHOT_SECONDS, HLG = 4, 18
X264 = {"preset": "veryfast", "crf": "20"}
X265 = {"preset": "ultrafast", "crf": "22", "qmax": "51", "x265-params": "log-level=none"}


class Format(NamedTuple):
    file: str
    codec: str = "libx264"
    options: dict[str, str] = X264
    traits: tuple[tuple[str, object], ...] = ()
    rotation: int = 0


FORMATS = {
    "H.264": Format("plain.mp4"),
    "H.264, rotated": Format("rotated.mp4", rotation=90),
    "H.264, full range": Format("full.mp4", traits=(("pix_fmt", "yuvj420p"),)),
    "H.264, interlaced": Format("interlaced.ts", options=X264 | {"flags": "+ildct+ilme"}),
    "H.264, 4:2:2 in 10 bits": Format("studio.mov", traits=(("pix_fmt", "yuv422p10le"),)),
    "HEVC, HLG in 10 bits": Format("hlg.mp4", "libx265", X265, (("pix_fmt", "yuv420p10le"), ("color_trc", HLG))),
    "MPEG-2": Format("broadcast.mpg", "mpeg2video", {}),
}


@cache
def frames() -> list[np.ndarray]:
    """Four shots in 1080p with grain, each of which pans to and fro."""
    random, film = np.random.default_rng(0), []
    for name in PHOTOS:
        pan = [
            each // 16 * 15 + random.integers(8, size=each.shape, dtype=np.uint8)
            for each in scene(name, 1, (1920, 1080))
        ]
        film += (pan + pan[::-1]) * (SHOT_SECONDS // 2)
    return film


def film_in(form: Format, work: Path) -> Path:
    def prepare(stream: av.VideoStream) -> None:
        stream.codec_context.thread_count = 0
        for name, value in form.traits:
            setattr(stream.codec_context, name, value)
        if form.rotation:
            stream.set_display_rotation(form.rotation)

    path = work / form.file
    return path if path.exists() else write(path, frames(), codec=form.codec, options=form.options, prepare=prepare)


def why_not_nvdec(path: Path) -> str:
    """The indexer falls back without a word, so the card is asked here with no way back."""
    try:
        with av.open(path, hwaccel=HWAccel("cuda", allow_software_fallback=False)) as container:
            next(container.decode(video=0))
    except (av.FFmpegError, RuntimeError) as error:
        return str(error)
    return ""


def timed_pass(path: Path, nvdec: bool):
    events, began, busy = [], time.perf_counter(), time.process_time()
    decoded = decode(DecodeRequest(str(path), 224, listen=False, threads=8, nvdec=nvdec), events.append)
    cost = f"{len(frames()) / (time.perf_counter() - began):,.0f} frames/s on {time.process_time() - busy:.1f} core-s"
    return decoded, np.array([event.pixels for event in events if isinstance(event, Picture)], float), cost


def common_keyframes(soft, hard) -> list[list[int]]:
    """Their places on each side. NVDEC smooths every frame, which may tip the choice between two nearly as sharp."""
    times = [[keyframe.time for keyframe in each.keyframes] for each in (soft, hard)]
    return [places.tolist() for places in np.intersect1d(*times, return_indices=True)[1:]]


def agree(soft, hard) -> bool:
    return soft.shots == hard.shots and len(common_keyframes(soft, hard)[0]) > len(soft.keyframes) / 2


def check(work):
    if cause := why_not_nvdec(film_in(FORMATS["H.264"], work)):
        raise Skipped(f"NVDEC does not start: {cause}")
    with ThreadPoolExecutor() as pool:
        paths = dict(zip(FORMATS, pool.map(lambda form: film_in(form, work), FORMATS.values()), strict=True))
    different = []
    for name, path in paths.items():
        (soft, soft_pixels, soft_cost), (hard, hard_pixels, hard_cost) = (
            timed_pass(path, each) for each in (False, True)
        )
        assert len(soft.shots) == len(PHOTOS)
        in_soft, in_hard = common_keyframes(soft, hard)
        error = np.abs(soft_pixels[in_soft] - hard_pixels[in_hard]).mean()
        if not (is_same := soft.media == hard.media and agree(soft, hard) and error <= 2):
            different.append((name, error, soft, hard))
        verdict = (
            f"the same shots, and {len(in_soft)} of {len(soft.keyframes)} keyframes"
            if is_same
            else "**another result**"
        )
        card = "left to software" if why_not_nvdec(path) else "NVDEC"
        yield f"{name}: {verdict}, pixels {error:.2f} of 255 apart; {card} {hard_cost}, software {soft_cost}"
    assert not different, different
