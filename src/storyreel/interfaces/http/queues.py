"""Heavy work waits in short queues with threads of their own, so that it never holds up a question."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from storyreel.core import limits

Abandoned = threading.Event
"""It is set once nobody waits for the work. Long work watches it, and stops."""

STOPPED = "the work was stopped, because the service is stopping or the client has left"


class WorkQueue:
    """It does `at_once` jobs at a time, and holds `most`, counting those. The rest are told when to try again."""

    def __init__(self, name: str, *, at_once: int, most: int, retry_seconds: int) -> None:
        self._name, self._most, self._retry_seconds = name, most, retry_seconds
        self._threads = ThreadPoolExecutor(at_once, name)
        self._jobs: dict[Future[Any], Abandoned] = {}
        self._is_closed = False

    async def run[Result](self, request: Request, work: Callable[[Abandoned], Result]) -> Result:
        if self._is_closed:
            raise self._refusal(STOPPED)
        if len(self._jobs) >= self._most:
            raise self._refusal(f"the service is busy with {self._most} {self._name}; try again shortly")
        job = self._threads.submit(work, abandoned := Abandoned())
        self._jobs[job] = abandoned
        job.add_done_callback(self._jobs.pop)
        outcome, departure = asyncio.wrap_future(job), asyncio.create_task(until_client_leaves(request))
        try:
            await asyncio.wait((outcome, departure), return_when=asyncio.FIRST_COMPLETED)
        finally:
            abandoned.set()
            outcome.cancel()  # A job that has not started never will.
            departure.cancel()
        if outcome.cancelled():
            raise self._refusal(STOPPED)
        return outcome.result()

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for abandoned in self._jobs.copy().values():
            abandoned.set()

    def _refusal(self, cause: str) -> HTTPException:
        return HTTPException(503, cause, {"retry-after": str(self._retry_seconds)})


async def until_client_leaves(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class Queues:
    def __init__(self) -> None:
        self.renders = WorkQueue("reels and clips", at_once=1, most=limits.QUEUED_RENDERS, retry_seconds=30)
        self.exports = WorkQueue("exports", at_once=2, most=limits.QUEUED_EXPORTS, retry_seconds=5)
        self.previews = WorkQueue("previews", at_once=2, most=limits.QUEUED_PREVIEWS, retry_seconds=1)
        self.stills = WorkQueue("searches by still", at_once=1, most=limits.QUEUED_STILLS, retry_seconds=5)

    def close(self) -> None:
        for queue in (self.renders, self.exports, self.previews, self.stills):
            queue.close()


async def the_queues(request: Request) -> Queues:
    return request.app.state.queues


TheQueues = Annotated[Queues, Depends(the_queues)]
