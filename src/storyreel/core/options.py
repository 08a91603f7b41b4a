"""The options of questions and exports, for Python, the command line and HTTP. The filters are in `filters`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, BinaryIO, TypedDict

from storyreel.core import limits
from storyreel.core.declarations import Option, Seconds
from storyreel.core.filters import FilterOptions, Names
from storyreel.core.paths import PathLike
from storyreel.core.records import (
    Answer,
    Bin,
    Direction,
    LinkMethod,
    LinksTo,
    Moment,
    SegmentLinks,
    Summary,
    SummaryMethod,
    Video,
)

Still = PathLike | BinaryIO
"""A picture's path, or its open file."""
Time = float | tuple[float, float]
"""Seconds, or a start and an end."""
Place = Moment | PathLike | tuple[PathLike, Time]
"""A moment from an earlier result, a whole video, or a video and a time."""
Exportable = Answer | Summary | Bin | Sequence[Place] | Video | Iterator[SegmentLinks]

Videos = Sequence[PathLike]
Pins = Annotated[Sequence[Place], "moments"]
Exclusions = Annotated[Sequence[Place], "moments or whole videos"]
Remap = tuple[str, str]
"""The start of the sources' paths here, and on the editor's machine."""

Limit = Annotated[
    int, Option("How many results.", default=10, least=1, most=limits.RESULTS, most_served=limits.REQUEST_RESULTS)
]
Offset = Annotated[
    int, Option("Skip this many results, to turn the page.", default=0, least=0, most=limits.RESULTS - 1)
]
LinkCount = Annotated[
    int, Option("How many links from each summary moment.", default=3, least=0, most=limits.LINKS_PER_MOMENT)
]


class ScopeOptions(FilterOptions, total=False):
    """Where a query is looked for."""

    videos: Annotated[Videos | None, Option("Only this video. A summary of videos needs no query.", flag="--video")]
    tracks: Annotated[Names | None, Option("Only this track: pictures, speech, screen or metadata.", flag="--in")]
    without: Annotated[str | None, Option("Leave out the moments that match this.")]


class SearchOptions(ScopeOptions, total=False):
    limit: Limit
    offset: Offset


class FacetOptions(FilterOptions, total=False):
    limit: Limit


class BrowseOptions(FacetOptions, total=False):
    offset: Offset


class SummaryShape(TypedDict, total=False):
    length: Annotated[
        int | None, Option("The most moments; 8 unless a duration is given.", least=1, most=limits.SUMMARY_MOMENTS)
    ]
    duration: Annotated[Seconds | None, Option("The most playing time, such as 60 for a minute.")]
    exclude: Annotated[Exclusions | None, Option("Keep this moment or video out.", default=())]
    # A request must not read the server's folders, nor make it send a query to another party.
    images: Annotated[PathLike | None, Option("A folder of pictures of the subject, as a guide.", served=False)]
    web_images: Annotated[bool | None, Option("Fetch guide images. This sends the query to the web.", served=False)]
    method: Annotated[SummaryMethod, Option("The pointer network, or a simple method.", default="default")]


class PinOptions(TypedDict, total=False):
    pin: Annotated[Pins | None, Option("Keep this moment in.", default=())]
    order: Annotated[Pins | None, Option("Of these moments, those that are chosen keep this order.", default=())]


class FillOptions(SummaryShape, ScopeOptions, total=False):
    """A bin's clips are its pins."""


class SummaryOptions(PinOptions, FillOptions, total=False):
    pass


class QueryOptions(SummaryOptions, total=False):
    limit: Limit
    links: LinkCount


class EnrichOptions(SummaryOptions, total=False):
    moments: Annotated[int, Option("How many moments of each hit.", default=3, least=0, most=limits.LINKS_PER_MOMENT)]
    links: LinkCount
    links_to: Annotated[
        LinksTo | None,
        Option("Unless given, links stay among the hits' videos, or within the filters if there are any."),
    ]


class LinkOptions(FilterOptions, total=False):
    method: Annotated[LinkMethod, Option("The default, or one of the paper's systems.", default="default")]
    direction: Annotated[
        Direction, Option("For bilda: the anchor's modality, then the target's.", default="picture-speech")
    ]
    diversity: Annotated[float | None, Option("From 0, the most relevant, to 1, the most varied.", least=0, most=1)]
    same_video: Annotated[bool, Option("Also link to other items of the same programme.", default=False)]


class PagedLinkOptions(LinkOptions, total=False):
    limit: Limit
    offset: Offset


class CutOptions(TypedDict, total=False):
    handles: Annotated[Seconds, Option("Add this much at both ends of each moment.", default=0)]
    remap: Annotated[Remap | None, Option("Give paths as the editor's machine sees them.")]
    credit: Annotated[bool, Option("Caption each clip of a video with its source and date.", default=False)]


class TitleOption(TypedDict, total=False):
    title: Annotated[str, Option("A name for the reel or timeline.", default="")]


class ExportOptions(TitleOption, CutOptions):
    """In two parts, since most commands take the title from their query."""
