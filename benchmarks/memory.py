"""Peak memory of `storyreel index`, decoders included, on a video repeated: memory.py VIDEO REPEATS..."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
import psutil


def repeat(source: str, target: Path, times: int) -> float:
    """Copies the packets over and over, and returns the length in seconds."""
    with av.open(str(target), "w") as output:
        with av.open(source) as first:
            streams, length = (
                [output.add_stream_from_template(each) for each in first.streams],
                first.duration / av.time_base,
            )
        for turn in range(times):
            with av.open(source) as container:
                for packet in container.demux():
                    if packet.dts is not None:
                        shift = round((1 + turn * (length + 0.1)) / packet.time_base)
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + shift,
                            packet.dts + shift,
                            streams[packet.stream.index],
                        )
                        output.mux(packet)
    return times * length


def peak_bytes(command: list) -> int:
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak


for times in map(int, sys.argv[2:]):
    with tempfile.TemporaryDirectory() as folder:
        length = repeat(sys.argv[1], video := Path(folder, "long.mkv"), times)
        peak = peak_bytes([sys.executable, "-m", "storyreel", "index", video, "--archive", Path(folder, "archive")])
        print(f"{length / 60:.0f} minutes: {peak / 1e9:.2f} GB", flush=True)
