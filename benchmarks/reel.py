"""A 60 s reel from long sources, beside one ffmpeg command with the same cuts and encoder settings: reel.py ARCHIVE

ffmpeg is not asked to level the loudness, or to add chapters and subtitles.
"""

import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from common import command, ffmpeg, medians, row

from storyreel import Archive
from storyreel.export.reel import QUALITY, SOUND_BITS


def ffmpeg_reel(archive: Archive, cuts: list, like: Path, out: Path) -> None:
    with av.open(str(like)) as ours:
        stream = ours.streams.video[0]
        width, height, rate = stream.codec_context.width, stream.codec_context.height, stream.average_rate
    inputs, filters = [], ""
    for number, (video, (start, end)) in enumerate(cuts):
        source = archive.source(video)
        inputs += ["-ss", start, "-t", end - start, "-i", source.path]
        filters += f"[{number}:v]scale={width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2,"
        filters += f"pad={width}:{height}:-1:-1,setsar=1,fps={rate},format=yuv420p[v{number}];"
        sound = f"[{number}:a]aresample=48000" if source.media.sound_channels else f"anullsrc=r=48000:d={end - start}"
        filters += f"{sound},aformat=channel_layouts=stereo[a{number}];"
    filters += "".join(f"[v{n}][a{n}]" for n in range(len(cuts))) + f"concat=n={len(cuts)}:v=1:a=1"
    coding = ["-c:v", "libx264", "-preset", QUALITY["preset"], "-crf", QUALITY["crf"], "-r", rate]
    ffmpeg(
        *inputs,
        "-filter_complex",
        filters,
        *coding,
        "-c:a",
        "aac",
        "-aac_coder",
        "fast",
        "-b:a",
        SOUND_BITS,
        "-movflags",
        "+faststart",
        out,
    )


if __name__ == "__main__":
    with Archive(sys.argv[1]) as archive, tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.mp4"), Path(folder, "theirs.mp4")
        for file in archive.files():
            cuts = [
                (file.video_id, (start, start + 5))
                for start in np.linspace(7, file.duration - 20, 12).round(1).tolist()
            ]
            named = [f"{video}@{start}-{end}" for video, (start, end) in cuts]
            calls = {
                "Python": lambda cuts=cuts: archive.export(cuts, ours),
                "command": command("export", *named, "--out", ours, "--archive", archive.path),
                "ffmpeg": lambda cuts=cuts: ffmpeg_reel(archive, cuts, ours, theirs),
            }
            row(Path(file.path).name, *(f"{name} {took:.1f} s" for name, took in medians(calls, repeats=1).items()))
