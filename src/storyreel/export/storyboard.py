"""A result as one HTML page that needs nothing else."""

import base64
from pathlib import Path
from textwrap import shorten

from jinja2 import Environment, PackageLoader

from storyreel.clock import format_time
from storyreel.records import Answer, Moment
from storyreel.words import printable


def render_storyboard(result: Answer) -> str:
    environment = Environment(
        loader=PackageLoader("storyreel.export", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"time": format_time, "data_url": data_url, "play_url": play_url, "excerpt": excerpt}
    environment.filters["printable"] = lambda value: printable(str(value))
    return environment.get_template("storyboard.html.jinja").render(answer=result)


def data_url(thumbnail: Path | None) -> str:
    if not thumbnail or not thumbnail.is_file():
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(thumbnail.read_bytes()).decode()}"


def play_url(moment: Moment) -> str:
    return f"{moment.path.as_uri()}#t={moment.start:.2f},{moment.end:.2f}"


def excerpt(text: str, width: int = 170) -> str:
    short = shorten(text, width, placeholder=" …")
    return short if len(short) > min(len(text), width) / 2 else text[:width]  # Some scripts have no spaces to break at.
