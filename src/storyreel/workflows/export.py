"""Joins what an export needs: the moments of any result, their sources, and the writer for the format."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from storyreel.core import limits
from storyreel.core.arguments import check_count
from storyreel.core.errors import UsageError
from storyreel.core.options import Exportable, Place
from storyreel.core.records import Answer, Bin, Moment, Summary, Video, match_notices
from storyreel.export import files
from storyreel.export.locations import Remap
from storyreel.export.progress import Report
from storyreel.store.sources import cuts_of, is_source
from storyreel.workflows.ask import Answerer


def export(
    answerer: Answerer,
    result: Exportable,
    path: Path,
    title: str,
    handles: float,
    remap: Remap,
    *,
    credit: bool,
    report: Report | None,
) -> None:
    if not 0 <= handles < math.inf:
        raise UsageError(f"handles must be 0 seconds or more, not {handles}")
    kind: files.Kind = (
        "video" if isinstance(result, Video) else "all links" if isinstance(result, Iterator) else "moments"
    )
    files.check_destination(path, kind)
    files.check_may_replace(path, guard := partial(is_source, answerer.reader))
    if isinstance(result, Video):
        files.write_video(result, path)
    elif isinstance(result, Iterator):
        files.write_all_links(result, path)
    else:
        page = as_page(answerer, result, title)
        cuts = cuts_of(answerer.reader, files.moments_for(page, path), handles, credit=credit)
        files.write_moments(page, cuts, path, remap, guard, report)


def as_page(answerer: Answerer, result: Answer | Summary | Bin | Sequence[Place], title: str) -> Answer:
    if isinstance(result, Bin):
        return as_page(answerer, result.clips, title or result.name)
    if isinstance(result, Answer):
        return result
    if isinstance(result, Summary):
        return Answer(title or result.query, [], result, [[] for _ in result.moments], [])
    check_count("the number of moments", len(result), 0, limits.EXPORT_MOMENTS)
    moments = [each if isinstance(each, Moment) else answerer.moment(answerer.span_at(each)) for each in result]
    return Answer(title, moments, Summary("", [], []), [], match_notices(moments))
