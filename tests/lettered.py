"""Footage with text in it, whose words and times are known."""

import numpy as np
from media import scene
from PIL import Image, ImageDraw

SIZE, RATE = (640, 360), 10


def footage(*parts, size=SIZE):
    return [frame for name, seconds in parts for frame in scene(name, seconds, size, RATE, pan=0.1)]


def lettered(frames, text, start, end, place=(40, 280), *, size=24, banner="navy", speed=(0, 0)):
    """The frames, with the text on them from `start` to `end`. It moves by `speed` pixels a second."""
    frames = list(frames)
    for number in range(round(start * RATE), round(end * RATE)):
        draw = ImageDraw.Draw(picture := Image.fromarray(frames[number]))
        at = tuple(np.add(place, np.multiply(speed, number / RATE - start)).round().tolist())
        if banner:
            draw.rectangle(np.add(draw.textbbox(at, text, font_size=size), (-8, -6, 8, 6)).tolist(), banner)
        draw.text(at, text, "white", font_size=size, stroke_width=0 if banner else 2, stroke_fill="black")
        frames[number] = np.asarray(picture)
    return frames
