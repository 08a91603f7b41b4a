"""Hands one run's idle decoders to the next. Starting them would be most of the work of indexing a few small clips."""

import queue
from contextlib import suppress

import pytest

from storyreel.indexer.decoders import Decoders

START, STOP = Decoders.__init__, Decoders.stop


@pytest.fixture(scope="session", autouse=True)
def decoders_stay_running():
    spare = []

    def start(self, count, timeout):
        START(self, count, timeout)
        spare[:] = [decoder for decoder in spare if decoder.process.poll() is None]
        lent = [spare.pop() if spare else None for _ in take_idle(self)]
        for decoder in reversed(lent):
            self._idle.put(decoder)

    def stop(self):
        for decoder in take_idle(self):
            if decoder:
                self._running.discard(decoder)
                spare.append(decoder)
            self._idle.put(None)
        STOP(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Decoders, "__init__", start)
        patch.setattr(Decoders, "stop", stop)
        yield
    for decoder in spare:
        decoder.close()


@pytest.fixture
def new_decoders(monkeypatch):
    """Each run starts and ends its own, as it does outside the tests."""
    monkeypatch.setattr(Decoders, "__init__", START)
    monkeypatch.setattr(Decoders, "stop", STOP)


def take_idle(decoders):
    """None stands for one that has not been started."""
    idle = []
    with suppress(queue.Empty):
        while True:
            idle.append(decoders._idle.get_nowait())
    return idle
