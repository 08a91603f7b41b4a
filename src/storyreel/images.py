"""Reads a user's picture as it would be shown."""

import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from storyreel import limits
from storyreel.errors import InputError
from storyreel.records import Pixels

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF")
ENOUGH_SIDE = 1024


def open_image(source: Path | BinaryIO, most_pixels: int = limits.PICTURE_PIXELS) -> Image.Image:
    """Upright, in 8-bit RGB, on white where it is transparent."""
    name = f"{source}: " if isinstance(source, Path) else ""
    too_large = InputError(f"{name}the picture is over the limit of {most_pixels:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(source, formats=FORMATS) as file:
            if file.width * file.height > most_pixels:
                raise too_large
            file.draft("RGB", (ENOUGH_SIDE, ENOUGH_SIDE))
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}it is not a picture in one of these formats: {', '.join(FORMATS)}") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{name}{getattr(error, 'strerror', None) or error}") from error
    if image.mode.startswith("I"):  # Converting 16-bit grey would clip it to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def square(image: Image.Image, side: int) -> Pixels:
    """As the picture model takes it: squeezed, not cropped."""
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))
