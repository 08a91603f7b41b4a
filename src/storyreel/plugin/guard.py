"""Who may ask the service, and how much they may send."""

import hashlib
import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storyreel import limits

# The page's own files and the API's description hold nothing of the archive.
PUBLIC = re.compile(r"/|/page/[\w.-]+|/api/health|/docs|/openapi\.json|/static-offline-docs/[\w.-]+")
TOO_LARGE = f"the request is over the limit of {limits.REQUEST_BYTES // 2**20} MB"
SAFE_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"same-origin")]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def session_cookie(token: str) -> tuple[str, str]:
    """A name and a value. <img> and <video> cannot send a header, and every port of a host gets the same cookies."""
    name, value = (hmac.new(token.encode(), purpose, hashlib.sha256).hexdigest() for purpose in (b"name", b"session"))
    return f"storyreel-{name[:6]}", value


class Guard:
    """With a token, that is what lets a request in. Without one the service is on loopback, for this machine's user."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token, self._cookie = app, token, session_cookie(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def bounded_receive() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limits.REQUEST_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *SAFE_HEADERS]
            await send(message)

        answer: ASGIApp = self._app
        if refusal := self._refusal(Request(scope)):
            status, cause = refusal
            answer = JSONResponse({"error": cause}, status, {"www-authenticate": "Bearer"} if status == 401 else None)
        await answer(scope, bounded_receive, send_safely)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # Another site can point its own name at 127.0.0.1, but cannot make a browser send ours.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return 403, "the Host header must name this machine, such as localhost; behind a proxy, set a token"
        if self._token and not PUBLIC.fullmatch(request.scope["path"]) and not self._knows_token(request):
            return 401, "this service needs its token, as the header Authorization: Bearer TOKEN"
        is_foreign = origin and request.headers.get("sec-fetch-site") != "same-origin" and host_of(origin) != host
        if is_foreign and "authorization" not in request.headers:
            return 403, "requests from other sites' pages are refused"
        length = request.headers.get("content-length", "")
        return (413, TOO_LARGE) if length.isdecimal() and int(length) > limits.REQUEST_BYTES else None

    def _knows_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(given.strip().encode(), self._token.encode())
        return hmac.compare_digest(request.cookies.get(self._cookie[0], "").encode(), self._cookie[1].encode())


def host_of(origin: str) -> str:
    try:
        return urlsplit(origin).netloc
    except ValueError:
        return ""
