"""One frame of a video, as a JPEG."""

import io
from contextlib import closing
from fractions import Fraction

from storyreel.core.errors import UsageError
from storyreel.core.records import Source
from storyreel.media.pictures import Canvas, pictures_at

LONGEST_SIDE, SHORTEST_SIDE, QUALITY = 1280, 720, 85


def frame_at(source: Source, time: float) -> bytes:
    source.require_online()
    if not source.media.width:
        raise UsageError(f"{source.path} has only sound")
    canvas = Canvas.within(source.media.width, source.media.height, Fraction(1), LONGEST_SIDE, SHORTEST_SIDE)
    with closing(pictures_at(source, [time], canvas)) as pictures:
        next(pictures).to_image().save(file := io.BytesIO(), "JPEG", quality=QUALITY)
    return file.getvalue()
