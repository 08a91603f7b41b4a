"""Runs the HTTP service."""

import logging
import socket
from contextlib import suppress
from typing import cast

import uvicorn
from fastapi import FastAPI

from storyreel.archive import Archive
from storyreel.core.errors import ClusterError, StoryreelError, UsageError
from storyreel.interfaces.http.guard import MEGABYTE, SET_A_TOKEN, is_loopback

log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Questions get a few seconds to finish. Renders would not, so they are stopped and cleared away at once."""
        cast(FastAPI, self.config.app).state.queues.close()
        await super().shutdown(sockets)


def run(app: FastAPI, host: str, port: int) -> None:
    archive: Archive = app.state.archive
    if not archive.settings.token and not is_loopback(host):
        raise UsageError(f"on {host or 'every address'} others could read the archive: {SET_A_TOKEN}")
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise StoryreelError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ClusterError):  # It may be starting too; health says so meanwhile.
            archive.warm_up()
        _, bound_port, *_ = listener.getsockname()
        log.info("Serving http://%s:%d", f"[{host}]" if is_ipv6 else host, bound_port)
        # No access log: it would hold users' queries.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            ws="none",
            h11_max_incomplete_event_size=MEGABYTE,
            timeout_graceful_shutdown=5,
        )
        Server(config).run([listener])
