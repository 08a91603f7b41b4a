"""The process of a `Child`: reads calls from standard input, and writes replies to standard output."""

import importlib
import os
import pickle
import pkgutil
import queue
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import IO, Any

from storyreel.core.children import Call, Progressed, Returned, send
from storyreel.core.errors import StoryreelError

received: queue.SimpleQueue[Any] = queue.SimpleQueue()


def listen(requests: IO[bytes]) -> None:
    """The stream ends when the parent does, and then any work in hand is of no use."""
    try:
        while True:
            received.put(pickle.load(requests))
    finally:
        os._exit(1)


def report(replies: IO[bytes], *arguments: Any) -> None:
    send(Progressed(arguments), replies)
    received.get()


def answer(call: Call, replies: IO[bytes]) -> Returned | Exception | str:
    """A library's own error goes as text, since the parent would import the library to read it."""
    options = {"progress": partial(report, replies)} if call.reports_progress else {}
    try:
        return Returned(pkgutil.resolve_name(call.function)(*call.arguments, **options))
    except StoryreelError as error:
        return error
    except OSError as error:
        return OSError(error.errno, error.strerror or str(error), error.filename)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def main(ahead: list[str]) -> None:
    # Libraries must not print into the replies. On Windows, some cannot load while standard input is being read.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=listen, args=[requests], daemon=True).start()
    while True:
        if ahead and received.empty():
            with suppress(Exception):  # The call that needs it will say what is wrong.
                importlib.import_module(ahead.pop(0))
        else:
            send(answer(received.get(), replies), replies)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main(sys.argv[1:])
    os._exit(1)
