"""Videos whose frames show their own number, and whose sound tells the time."""

import av
import numpy as np
from media import SOUND_RATE, Track, write

BITS = 12


def numbered(number, size=(192, 128)):
    """The bits in a 4×3 grid. One above the number, so that no frame is black."""
    cells = np.array([(number + 1) >> bit & 1 for bit in range(BITS)], np.uint8).reshape(3, 4) * 200 + 25
    rows, columns = (np.arange(length) * count // length for length, count in zip(size[::-1], (3, 4), strict=True))
    return np.repeat(cells[rows][:, columns, None], 3, axis=2)


def number_on(picture, aspect=1.5):
    """Of a picture of that shape, fitted into the middle of a frame."""
    height, width = picture.shape[:2]
    wide, high = min(width, height * aspect), min(height, width / aspect)
    ys, xs = (height - high) / 2 + (np.arange(3) + 0.5) * high / 3, (width - wide) / 2 + (np.arange(4) + 0.5) * wide / 4
    bits = picture[ys.astype(int)][:, xs.astype(int), 1].ravel() > 110
    return int(bits @ (1 << np.arange(BITS))) - 1


def pips(seconds, volume=0.2):
    """A quarter of a second of tone at the start of each second."""
    time = np.arange(round(seconds * SOUND_RATE)) / SOUND_RATE
    return (volume * np.sin(2 * np.pi * 880 * time) * (time % 1 < 0.25)).astype(np.float32)


def counting(path, seconds=6, rate=25, size=(192, 128), turn=0, volume=0.2, **options):
    frames = [np.rot90(numbered(number, size), turn).copy() for number in range(round(seconds * rate))]
    options.setdefault("tracks", [Track({0: pips(seconds, volume)})])
    return write(path, frames, rate=rate, **options)


def numbers_in(file, aspect=1.5):
    with av.open(file) as container:
        return [number_on(frame.to_ndarray(format="rgb24"), aspect) for frame in container.decode(video=0)]


def sound_in(file):
    """(samples, 2)"""
    with av.open(file) as container:
        return np.concatenate([frame.to_ndarray().T for frame in container.decode(audio=0)])


def onsets(mono):
    """The times at which a pip starts."""
    loud = np.flatnonzero(np.abs(mono) > np.abs(mono).max() / 4)
    return loud[np.diff(loud, prepend=-SOUND_RATE) > SOUND_RATE / 10] / SOUND_RATE
