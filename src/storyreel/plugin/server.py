"""Runs the HTTP service."""

import logging
import socket
from contextlib import suppress

import uvicorn

from storyreel.archive import Archive
from storyreel.errors import ClusterError, StoryreelError, UsageError
from storyreel.plugin.guard import is_loopback
from storyreel.plugin.service import create_app

log = logging.getLogger(__name__)

SHORTEST_TOKEN = 16
ADVICE = "`openssl rand -hex 16` makes one"


def run(archive: Archive, host: str, port: int) -> None:
    token = archive.settings.token.get_secret_value()
    if not token and not is_loopback(host):
        raise UsageError(f"on {host or 'every address'} others could read the archive: set STORYREEL_TOKEN; {ADVICE}")
    if token and not (len(token) >= SHORTEST_TOKEN and token.isascii() and token.isprintable() and " " not in token):
        raise UsageError(f"the token must be {SHORTEST_TOKEN} or more ASCII characters, with no space; {ADVICE}")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise StoryreelError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ClusterError):  # It may be starting too; health says so meanwhile.
            archive.warm_up()
        log.info("Serving http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        # No access log: it would hold users' queries.
        config = uvicorn.Config(
            create_app(archive),
            log_level="warning",
            access_log=False,
            ws="none",
            h11_max_incomplete_event_size=2**20,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])
