"""The two ways to reach the MCP server."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager

from storyreel.archive import Archive
from storyreel.core.errors import StoryreelError

if TYPE_CHECKING:
    from fastapi import FastAPI


def serve_over_stdio(server: Server[Any], archive: Archive) -> None:
    """A client waits only briefly for the first answer, so the models load meanwhile."""

    def warm_up() -> None:
        with suppress(StoryreelError):  # A call that needs what is missing will say so.
            archive.warm_up()

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            warming.start()
            await server.run(reading, writing, server.create_initialization_options())

    warming = threading.Thread(target=warm_up)
    anyio.run(serve)
    warming.join()


def add_to_service(server: Server[Any], app: FastAPI) -> None:
    """At /mcp, where the service's guard checks the token, the Host and the Origin."""
    sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    app.router.add_route("/mcp", StreamableHTTPASGIApp(sessions), ["POST"], include_in_schema=False)  # type: ignore[arg-type]
    app.router.lifespan_context = lambda _: sessions.run()
