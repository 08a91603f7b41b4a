"""The command that runs the service."""

import signal
import sys
from typing import Annotated

from typer import Option

from storyreel.archive import Archive

Host = Annotated[str, Option(help="The address to listen on. Any but loopback needs STORYREEL_TOKEN.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")]
ReadOnly = Annotated[bool, Option("--read-only", help="Change nothing in the archive, not even its bins.")]


def serve(archive: Archive, host: Host = "127.0.0.1", port: Port = 8000, read_only: ReadOnly = False) -> None:
    """Serve the web page and the HTTP API."""
    from storyreel.interfaces.http.server import run
    from storyreel.interfaces.http.service import create_app

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # An orderly exit removes temporary files.
    run(create_app(archive, read_only=read_only), host, port)
