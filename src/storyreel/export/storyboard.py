"""A result as one HTML page that needs nothing else."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader

from storyreel.core.clock import format_time
from storyreel.core.records import Answer, Cut, Link, Moment
from storyreel.core.words import excerpt, printable
from storyreel.export.edits import WEAK
from storyreel.export.locations import Remap, check_remap, file_url, remapped


def moments_on(page: Answer) -> list[Moment]:
    return [*page.summary.moments, *(link for links in page.links for link in links), *page.moments]


def render_storyboard(page: Answer, cuts: list[Cut], remap: Remap) -> str:
    """`cuts` follow `moments_on(page)`."""
    check_remap(cuts, remap)
    environment = Environment(
        loader=PackageLoader("storyreel.export", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"time": format_time, "data_url": data_url, "play_url": play_url, "excerpt": excerpt}
    environment.filters |= {"remapped": remapped, "printable": lambda value: printable(str(value))}
    return environment.get_template("storyboard.html.jinja").render(
        answer=page,
        cuts=dict(zip(moments_on(page), cuts, strict=True)),
        remap=remap,
        heading=heading_of(page.moments),
        weak_mark=WEAK,
    )


def heading_of(moments: list[Moment]) -> str:
    """Moments that were picked by their times have no reasons, and nothing is known of how well they match."""
    strong = [each for each in moments if not each.weak]
    if not strong:
        return "Closest moments"
    if all(isinstance(each, Link) for each in strong):
        return "Linked moments"
    return "Matching moments" if all(each.why for each in strong) else "Chosen moments"


def data_url(thumbnail: Path | None) -> str:
    if not thumbnail or not thumbnail.is_file():
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(thumbnail.read_bytes()).decode()}"


def play_url(cut: Cut, remap: Remap) -> str:
    return f"{file_url(remapped(cut.source.path, remap))}#t={cut.moment.start:.2f},{cut.moment.end:.2f}"
