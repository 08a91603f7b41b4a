"""The commands that serve the archive."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from storyreel.archive import Archive

if TYPE_CHECKING:
    from fastapi import FastAPI

Host = Annotated[str, Option(help="The address to listen on. Any but loopback needs STORYREEL_TOKEN.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")]
ReadOnly = Annotated[bool, Option("--read-only", help="Change nothing in the archive, not even its bins.")]


def serve(archive: Archive, host: Host = "127.0.0.1", port: Port = 8000, read_only: ReadOnly = False) -> None:
    """Serve the web page and the HTTP API."""
    from storyreel.interfaces.http.service import create_app

    listen(create_app(archive, read_only=read_only), host, port)


def mcp(
    archive: Archive,
    http: Annotated[bool, Option("--http", help="Serve at /mcp, beside the page, and not over stdio.")] = False,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    read_only: ReadOnly = False,
) -> None:
    """Serve the archive to an assistant, by the Model Context Protocol."""
    from storyreel.interfaces.mcp.server import create_server
    from storyreel.interfaces.mcp.transports import add_to_service, serve_over_stdio

    server = create_server(archive, read_only=read_only)
    if http:
        from storyreel.interfaces.http.service import create_app

        add_to_service(server, app := create_app(archive, read_only=read_only))
        listen(app, host, port)
    else:
        serve_over_stdio(server, archive)


def listen(app: FastAPI, host: str, port: int) -> None:
    from storyreel.interfaces.http.server import run

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # An orderly exit removes temporary files.
    run(app, host, port)
