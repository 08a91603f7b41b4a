"""Bins, filters' values and an assistant's tools, through each interface: cutting.py ARCHIVE QUERY...

It makes bins of its own in the archive, and deletes them.
"""

import itertools
import os
import random
import sys
from contextlib import contextmanager
from functools import partial

import anyio.from_thread
from common import command, medians, post, row
from mcp import Client, StdioServerParameters
from serving import serving

from storyreel import Archive

SIZES, WARM_CALLS, COMMANDS = (10, 1900), 15, 3


@contextmanager
def assistant(archive: Archive, **environment: str):
    arguments = ["-m", "storyreel", "mcp", "--archive", str(archive.path)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | environment)
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def call(tool: str, **arguments: object) -> None:
            assert not portal.call(client.call_tool, tool, arguments).is_error

        yield call


def report(name: str, python, http=None, mcp=None, line=None) -> None:
    warm = {key: call for key, call in {"python": python, "http": http, "mcp": mcp}.items() if call}
    times = medians(warm, WARM_CALLS) | (medians({"line": line}, COMMANDS) if line else {})
    row(name, *(f"{1000 * times[key]:.0f} ms" if key in times else "" for key in ("python", "http", "mcp", "line")))


def main(archive: Archive, url: str, tool, queries: list[str]) -> None:
    videos, query = archive.browse(limit=1000), partial(next, itertools.cycle(queries))

    def place() -> dict:
        video = random.choice(videos)
        start = round(random.uniform(0, video.end - 1), 3)
        return {"video_id": video.video_id, "start": start, "end": min(start + 5, video.end)}

    def clip() -> tuple:
        video_id, *ends = place().values()
        return video_id, tuple(ends)

    def time_adding(size: int) -> None:
        bin = archive.bins.add(f"benchmark {size}", [clip() for _ in range(size)])
        report(
            f"adding to a bin of {size:,}",
            lambda: archive.bins.add(bin, clip()),
            lambda: post(url, f"bins/{bin.id}/clips", {"moments": [place()]}),
            lambda: tool("add_to_bin", bin=bin.id, moments=[place()]),
            lambda: command("bin", "add", bin.id, "{}@{}-{}".format(*place().values()), "--archive", archive.path)(),
        )
        archive.bins.delete(bin)

    archive.warm_up()
    row("", "Python", "HTTP", "MCP", "command")
    for name, method, path in (("search", archive.search, "search"), ("summarize", archive.summarize, "summary")):
        calls = (method, lambda q, path=path: post(url, path, {"q": q}), lambda q, name=name: tool(name, query=q))
        report(name, *(lambda call=call: call(query()) for call in calls))
    report(
        "links",
        lambda: archive.links(*clip(), limit=5),
        lambda: post(url, "links", place() | {"limit": 5}),
        lambda: tool("links", **place()),
    )
    report("reading 5 s of words", lambda: archive.video(clip()[0]), mcp=lambda: tool("read", **place()))
    report("a frame", lambda: archive.frame(clip()[0], 1), mcp=lambda: tool("frame", video_id=clip()[0], time=1))
    report("the filters' values", archive.facets, lambda: post(url, "facets", {}))
    report("browsing", archive.browse, lambda: post(url, "browse", {}))
    for size in SIZES:
        time_adding(size)


if __name__ == "__main__":
    random.seed(0)
    with Archive(sys.argv[1]) as opened, serving(opened.path) as address, assistant(opened) as call_tool:
        main(opened, address, call_tool, sys.argv[2:])
