"""The routes that ask the archive something."""

import json
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from storyreel.archive import Archive
from storyreel.core import limits
from storyreel.core.declarations import options_of, part_of
from storyreel.core.errors import UsageError
from storyreel.core.filters import FilterOptions
from storyreel.core.options import ScopeOptions
from storyreel.core.records import Facets, Listed, Overview, Status
from storyreel.interfaces.fields import moments_at
from storyreel.interfaces.http.answers import (
    AnswerOut,
    Links,
    Moments,
    SummaryOut,
    moment_out,
    moments_out,
    summary_out,
)
from storyreel.interfaces.http.queues import TheQueues
from storyreel.interfaces.notices import search_notices
from storyreel.interfaces.requests import (
    BrowseRequest,
    EnrichRequest,
    FacetsRequest,
    LinksRequest,
    MomentsRequest,
    QueryRequest,
    SearchParameters,
    SearchRequest,
    SummaryRequest,
    WithStill,
)
from storyreel.plugin import hits

RESTRICTIONS = set(options_of(ScopeOptions))
FURTHEST_FILE = 2**40  # Beyond any archive, and within SQLite's integers.


async def the_archive(request: Request) -> Archive:
    return request.app.state.archive


async def refuse_misplaced_filters(request: Request) -> None:
    """Ignoring one would open more of the archive than was meant."""
    if request.method == "POST" and (misplaced := request.query_params.keys() & RESTRICTIONS):
        raise UsageError(f"a POST takes the filter {min(misplaced)} in its JSON body, not in the URL")


TheArchive = Annotated[Archive, Depends(the_archive)]
router = APIRouter(tags=["questions"], dependencies=[Depends(refuse_misplaced_filters)])


async def in_turn[Result](
    request: Request, queues: TheQueues, asked: WithStill, answer: Callable[[], Result]
) -> Result:
    """Stills are decoded one at a time, and those that wait must not take the threads of other questions."""
    return await (queues.stills.run(request, lambda _: answer()) if asked.image else run_in_threadpool(answer))


def find(archive: Archive, asked: SearchRequest) -> Moments:
    options = asked.options(archive)
    found = archive.search(asked.q, image=asked.still(), **options)
    notices = search_notices(archive, found, options, options["offset"])
    return Moments(moments=moments_out(found, asked.q), notices=notices)


def answer_in_full(archive: Archive, asked: QueryRequest) -> AnswerOut:
    answer = archive.query(asked.q, image=asked.still(), **asked.options(archive))
    return AnswerOut(
        query=answer.query,
        moments=moments_out(answer.moments, asked.q),
        notices=answer.notices,
        summary=summary_out(answer.summary),
        links=[moments_out(each) for each in answer.links],
    )


@router.get("/search")
def search_by_text(archive: TheArchive, asked: Annotated[SearchParameters, Query()]) -> Moments:
    """The moments that match. A "quoted phrase" must occur word for word."""
    return find(archive, SearchRequest(**asked.model_dump()))


@router.post("/search")
async def search(request: Request, archive: TheArchive, queues: TheQueues, asked: SearchRequest) -> Moments:
    """The moments that match the text, the still, or both, with every filter."""
    return await in_turn(request, queues, asked, partial(find, archive, asked))


@router.post("/browse")
def browse(archive: TheArchive, asked: BrowseRequest) -> Moments:
    """The videos that pass the filters, newest first, each as one moment."""
    options = asked.options(archive)
    notices = archive.filter_notices(**part_of(options, FilterOptions))
    return Moments(moments=moments_out(archive.browse(**options)), notices=notices)


@router.post("/facets")
def facets(archive: TheArchive, asked: FacetsRequest) -> Facets:
    """The values that the filters can take among the videos that pass them, with counts."""
    return archive.facets(asked.containing, **asked.options(archive))


@router.post("/summary")
def summary(archive: TheArchive, asked: SummaryRequest) -> SummaryOut:
    """Moments from many videos that tell the story, in playing order."""
    return summary_out(archive.summarize(asked.q, **asked.options(archive)))


@router.post("/links")
def links(archive: TheArchive, asked: LinksRequest) -> Links:
    """Moments of other videos that go with this time or range."""
    return Links(links=moments_out(archive.links(asked.video_id, asked.at, **asked.options(archive))))


@router.post("/query")
async def query(request: Request, archive: TheArchive, queues: TheQueues, asked: QueryRequest) -> AnswerOut:
    """Matching moments, a summary, and links from each of its moments."""
    return await in_turn(request, queues, asked, partial(answer_in_full, archive, asked))


@router.post("/enrich", response_model=dict[str, Any])
def enrich(archive: TheArchive, asked: EnrichRequest) -> Response:
    """Your own search response, with `storyreel.moments` in each hit, and `storyreel.summary` and `.links` on top."""
    body = hits.enrich(
        archive,
        asked.response,
        asked.q,
        asked.field,
        present=lambda moment: moment_out(moment, asked.q).model_dump(),
        **asked.options(archive),
    )
    return Response(json.dumps(body), media_type="application/json")  # Whatever JSON came in goes out again.


@router.post("/moments")
def moments(archive: TheArchive, asked: MomentsRequest) -> Moments:
    """A hand-picked list, with its titles, words and thumbnails."""
    found = []
    for place in asked.moments:
        with suppress(UsageError) if asked.skip_missing else nullcontext():
            found += moments_at(archive, [place])
    missing = len(asked.moments) - len(found)
    notice = f"Left out, as not in this archive: {missing} of the {len(asked.moments)} moments."
    return Moments(moments=moments_out(found), notices=[notice] if missing else [])


@router.get("/archive")
def overview(archive: TheArchive) -> Overview:
    """How much is indexed, and what runs where."""
    return archive.overview()


@router.get("/files")
def files(
    archive: TheArchive,
    status: Status | None = None,
    limit: Annotated[int, Query(ge=1, le=limits.REQUEST_RESULTS)] = 100,
    offset: Annotated[int, Query(ge=0, le=FURTHEST_FILE)] = 0,
) -> list[Listed]:
    """The files, those in trouble first, each with the cause."""
    return archive.files(status, limit=limit, offset=offset)
