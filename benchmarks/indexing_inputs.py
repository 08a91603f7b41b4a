"""Makes inputs for indexing from a folder of ordinary clips. It needs the ffmpeg program."""

import shutil
from pathlib import Path

import av
from common import ffmpeg

H264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p")
HEVC = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=0")
# Seconds, height, frames a second and coding.
ENLARGED = {
    "1080p": (30, 1080, 25, (*H264, "-b:v", "8M")),
    "4K": (12, 2160, 25, (*H264, "-preset", "superfast", "-b:v", "30M")),
    "HEVC 1080p": (20, 1080, 25, (*HEVC, "-b:v", "5M")),
    "VP9 720p": (30, 720, 25, ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", 8, "-b:v", "2M")),
    "720p50": (30, 720, 50, (*H264, "-b:v", "6M")),
    "1080p60": (20, 1080, 60, (*H264, "-b:v", "12M")),
}
CLIP_COPIES = 5


def make_inputs(footage: Path, talk: Path, folder: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    """By name: the files, and those that the baseline is timed on."""
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_inputs(footage, talk, folder)
    singles = (*ENLARGED, "static lecture", "fast cutting")
    clips = sorted(folder.glob("clips/*.mp4"))
    return {name: ([file := folder / f"{name}.mp4"], [file]) for name in singles} | {
        f"{len(clips)} clips of 5 s": (clips, clips[:10])
    }


def write_inputs(footage: Path, talk: Path, folder: Path) -> None:
    parts = []
    for file in sorted(footage.glob("*.mp4")):
        with av.open(str(file)) as container:
            parts += [file] * (container.duration > 6e6 and bool(container.streams.video))
    inputs = [each for file in parts for each in ("-t", 6, "-i", file)]
    fitted = "".join(f"[{n}:v]scale=640:360,setsar=1,fps=25[v{n}];" for n in range(len(parts)))
    joined = "".join(f"[v{n}]" for n in range(len(parts))) + f"concat=n={len(parts)}[v]"
    voice = ("-i", talk, "-map", "[v]", "-map", f"{len(parts)}:a", "-shortest")
    ffmpeg(*inputs, *voice, "-filter_complex", fitted + joined, *H264, mix := folder / "mix.mp4")
    # Enlarged pictures would be unfairly easy to decode, so they get grain and a broadcast bit rate.
    for name, (seconds, height, rate, coding) in ENLARGED.items():
        filters = f"framerate={rate},noise=alls=6:allf=t,scale=-2:{height}"
        ffmpeg("-t", seconds, "-i", mix, "-vf", filters, *coding, "-c:a", "copy", folder / f"{name}.mp4")
    slides = "[0:v]fps=1/20,scale=1280:720,tpad=stop_mode=clone:stop=6,fps=25[v]"
    ffmpeg(
        "-i",
        mix,
        "-i",
        talk,
        "-filter_complex",
        slides,
        "-map",
        "[v]",
        "-map",
        "1:a",
        "-t",
        90,
        *H264,
        folder / "static lecture.mp4",
    )
    jumps = "shuffleframes='" + " ".join(str((n // 15 * 157) % 585 + n % 15) for n in range(600)) + "'"
    ffmpeg("-t", 48, "-i", mix, "-vf", jumps, *H264, "-c:a", "copy", folder / "fast cutting.mp4")
    (folder / "clips").mkdir()
    for number in range(10):
        ffmpeg("-ss", 5 * number, "-t", 5, "-i", mix, *H264, folder / "clips" / f"000-{number}.mp4")
    for copy in range(1, CLIP_COPIES):
        for number in range(10):  # A few bytes more make a copy count as other content.
            with Path(
                shutil.copy(folder / "clips" / f"000-{number}.mp4", folder / "clips" / f"{copy:03}-{number}.mp4")
            ).open("ab") as file:
                file.write(b"\0\0\0\x09free" + bytes([copy]))
    (folder / "done").touch()
