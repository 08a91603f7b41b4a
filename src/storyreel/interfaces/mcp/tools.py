"""The tools. Each method's docstring is what the assistant is told of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from storyreel.archive import Archive
from storyreel.core.clock import seconds_in
from storyreel.core.records import Moment
from storyreel.interfaces.mcp import requests
from storyreel.interfaces.mcp.citations import TIME_DIGITS, citations
from storyreel.interfaces.mcp.requests import LONGEST_PAGE
from storyreel.interfaces.notices import search_notices

LINES_A_PAGE = 40


@dataclass(frozen=True)
class Reply:
    data: dict[str, Any]
    jpeg: bytes = b""


@dataclass(frozen=True)
class Tools:
    archive: Archive
    page_url: str

    def search(self, asked: requests.Search) -> Reply:
        """Find moments by what is shown, said or written on screen. A `weak` one is no match, only the closest."""
        options = asked.options(self.archive)
        found = self.archive.search(asked.query, limit=asked.limit + 1, offset=asked.offset, **options)
        notices = search_notices(self.archive, found, options, asked.offset)
        return self._page(found, asked.limit, asked.offset, notices)

    def summarize(self, asked: requests.Summarize) -> Reply:
        """Choose moments from many videos that together tell a subject's story, in playing order."""
        summary = self.archive.summarize(asked.query, **asked.options(self.archive))
        return self._page(summary.moments[asked.offset :], LONGEST_PAGE, asked.offset, summary.notices)

    def links(self, asked: requests.Links) -> Reply:
        """Find moments of other videos that go with this time or range. Those that are not `weak` are related."""
        options = asked.options(self.archive)
        found = self.archive.links(asked.video_id, asked.at, limit=asked.limit + 1, offset=asked.offset, **options)
        notices = [] if asked.offset or any(not link.weak for link in found) else ["Nothing is related."]
        return self._page(found, asked.limit, asked.offset, notices)

    def read(self, asked: requests.Read) -> Reply:
        """Read what is said, and what is written on screen, in a stretch of a video."""
        stretch = self.archive.moment(asked.video_id, (asked.start, self._end_of(asked)))
        video = self.archive.video(asked.video_id)
        lines: list[dict[str, Any]] = [
            {"start": round(line.start, TIME_DIGITS), "end": round(line.end, TIME_DIGITS), kind: line.text}
            for kind, track in (("said", video.transcript), ("on_screen", video.screen_text))
            for line in track
            if line.end > stretch.start and line.start < stretch.end
        ]
        rest = sorted(lines, key=lambda line: line["start"])[asked.offset :]
        (cited,) = citations(self.archive, [replace(stretch, words="", on_screen="")], self.page_url)
        del cited["quoted"]["words"]
        cited["quoted"]["lines"] = rest[:LINES_A_PAGE]
        return Reply(cited | next_page(rest, LINES_A_PAGE, asked.offset))

    def frame(self, asked: requests.Frame) -> Reply:
        """See the picture at a time. If the video is `offline`, it is the nearest thumbnail that the archive keeps."""
        moment = self.archive.moment(asked.video_id, asked.time)
        if self.archive.source(asked.video_id).offline and moment.thumbnail:
            time, jpeg = moment.time, moment.thumbnail.read_bytes()
        else:
            time, jpeg = asked.time, self.archive.frame(asked.video_id, asked.time)
        (cited,) = citations(self.archive, [replace(moment, start=time, end=time)], self.page_url)
        return Reply(cited, jpeg)

    def add_to_bin(self, asked: requests.AddToBin) -> Reply:
        """Add moments to the end of a bin: a saved list that an editor can trim, play and export."""
        bin = self.archive.bins.add(asked.bin, list(map(self._moment_at, asked.moments)), note=asked.note)
        seconds = round(seconds_in(bin.clips), TIME_DIGITS)
        data = {"bin": bin.name, "clips": len(bin.clips), "seconds": seconds, "link": f"{self.page_url}/?bin={bin.id}"}
        return Reply(data | ({"notices": bin.notices} if bin.notices else {}))

    def _moment_at(self, clip: requests.Clip) -> Moment:
        if clip.words:
            return self.archive.quote(clip.video_id, clip.words, near=clip.start)
        return self.archive.moment(clip.video_id, clip.at, time=clip.time)

    def _end_of(self, asked: requests.Read) -> float:
        duration = self.archive.source(asked.video_id).media.duration
        return duration if asked.end is None else min(asked.end, duration)

    def _page(self, rest: Sequence[Moment], limit: int, offset: int, notices: list[str]) -> Reply:
        data: dict[str, Any] = {"moments": citations(self.archive, rest[:limit], self.page_url)}
        return Reply(data | next_page(rest, limit, offset) | ({"notices": notices} if notices else {}))


def next_page(rest: Sequence[object], limit: int, offset: int) -> dict[str, int]:
    return {"next_offset": offset + limit} if len(rest) > limit else {}
