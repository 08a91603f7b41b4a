"""The HTTP service as an ASGI application."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException as StarletteError
from starlette.routing import compile_path

from storyreel.archive import Archive
from storyreel.core.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    OfflineError,
    ReadOnlyError,
    StoryreelError,
    UsageError,
)
from storyreel.core.words import printable
from storyreel.interfaces.fields import misfits_in_words, place_of
from storyreel.interfaces.http import bins, downloads, questions
from storyreel.interfaces.http.answers import Error, Health
from storyreel.interfaces.http.guard import MEGABYTE, Guard, check_token, session_cookie
from storyreel.interfaces.http.queues import Queues
from storyreel.interfaces.http.rendering import Tickets
from storyreel.media.previews import PreviewCache

PAGE = Path(__file__).with_name("page")
PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
PAGE_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-cache",
}
# The most particular kind of an error decides. What is left is the archive, a model or the cluster being unavailable.
STATUSES = {
    ReadOnlyError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    OfflineError: 409,
    UsageError: 400,
    InputError: 400,
    StoryreelError: 503,
}
ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": meaning}
    for status, meaning in {
        400: "The request cannot be meant",
        401: "The token is missing or wrong",
        403: "The peer, a proxy, the Host or the Origin is refused, or bins are read-only",
        404: "There is no such video, bin or clip",
        409: "The video's file is offline, or someone else has changed the bin",
        413: "The request is too large",
        422: "The request does not fit the schema",
        503: "The service is busy, as Retry-After then shows, or the archive, a model or the cluster is unavailable",
    }.items()
}
CAUSE_CHARACTERS = 2000

basics = APIRouter()


def create_app(archive: Archive, *, read_only: bool = False) -> FastAPI:
    """With no token in the archive's settings, it answers only this machine's user, whichever server runs it.

    It changes nothing in the archive but its bins, and with `read_only` not even those.
    """
    settings = archive.settings
    check_token(settings.token.get_secret_value())
    # The plain FastAPI would load its docs page from a CDN.
    app: FastAPI = FastAPIOffline(title="storyreel", version=version("storyreel"), redoc_url=None, responses=ERRORS)
    app.state.archive, app.state.queues, app.state.tickets = archive, Queues(), Tickets()
    app.state.read_only = read_only
    app.state.previews = PreviewCache(settings.previews_folder, settings.preview_cache_mb * MEGABYTE)
    app.add_middleware(Guard, token=settings.token.get_secret_value())
    app.include_router(basics)
    # The guard does the checking. This only tells the docs page to ask for the token.
    described = [Depends(HTTPBearer(auto_error=False))] if settings.token else []
    for router in (questions.router, downloads.router, bins.router):
        app.include_router(router, prefix="/api", dependencies=described)
    for kind, status in STATUSES.items():
        app.add_exception_handler(kind, answering(status))
    app.add_exception_handler(StarletteError, http_error)
    app.add_exception_handler(RequestValidationError, misfit)
    app.add_exception_handler(MemoryError, out_of_memory)
    app.add_exception_handler(Exception, unexpected)
    return app


def answering(status: int) -> Callable[[Request, Exception], Awaitable[Response]]:
    async def answer(request: Request, error: Exception) -> Response:
        return error_response(status, str(error))

    return answer


async def http_error(request: Request, error: Exception) -> Response:
    fault = cast(StarletteError, error)
    headers = fault.headers
    if fault.status_code == 405:  # Starlette lists the methods of only the first route with this path.
        for template, methods in request.app.openapi()["paths"].items():
            if compile_path(template)[0].match(request.url.path):
                headers = {"allow": ", ".join(methods).upper()}
    return JSONResponse({"error": fault.detail}, fault.status_code, headers)


async def unexpected(request: Request, error: Exception) -> Response:
    return error_response(500, f"an unexpected {type(error).__name__}; the service's log has more")


def error_response(status: int, cause: str) -> Response:
    return JSONResponse({"error": printable(cause)[:CAUSE_CHARACTERS]}, status)


async def misfit(request: Request, error: Exception) -> Response:
    """An empty string is a usage error wherever it stands, as it is for the filters that take text."""
    faults = cast(RequestValidationError, error).errors()
    if blank := next((place_of(fault) for fault in faults if fault["input"] == ""), None):
        return error_response(400, f"{blank} has an empty value; leave it out if it is not wanted")
    return error_response(422, misfits_in_words(faults))


async def out_of_memory(request: Request, error: Exception) -> Response:
    return error_response(503, "the service has too little memory for this request just now")


@basics.get("/api/health", tags=["service"])
def health(archive: questions.TheArchive) -> Health:
    """200 if the archive, and its cluster if it has one, can answer. It needs no token, and so gives no details."""
    try:
        archive.ping()
    except StoryreelError as error:
        raise HTTPException(503, f"{type(error).__name__}: see `storyreel status`") from error
    return Health(status="ok")


@basics.post("/api/session", status_code=204, include_in_schema=False)
def session(request: Request, response: Response, archive: questions.TheArchive) -> None:
    """The page trades the token for a cookie."""
    cookie = session_cookie(archive.settings.token.get_secret_value())
    is_secure = request.url.scheme == "https"
    response.set_cookie(cookie.name, cookie.value, httponly=True, samesite="strict", secure=is_secure)


@basics.get("/", include_in_schema=False)
async def home() -> Response:
    return await page_file("index.html")


@basics.get("/page/{name}", include_in_schema=False)
async def page_file(name: str) -> Response:
    if not (file := next((each for each in PAGE.iterdir() if each.name == name), None)):
        raise HTTPException(404)
    return FileResponse(file, media_type=PAGE_TYPES[file.suffix], headers=PAGE_HEADERS)
