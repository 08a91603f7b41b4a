"""Results for people, on standard output; progress and notices on standard error. Users' text is never markup."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

from storyreel.core.clock import format_time, seconds_in
from storyreel.core.records import (
    Answer,
    Bin,
    FileReport,
    IndexReport,
    Line,
    Link,
    ListedBin,
    Moment,
    Overview,
    Problem,
    Shot,
    Summary,
    Topic,
    TrainingReport,
    UpgradeReport,
    UpgradeStep,
    Video,
)
from storyreel.core.words import excerpt, printable

out = Console(soft_wrap=True, highlight=False)
err = Console(stderr=True, soft_wrap=True, highlight=False)
STATUS_STYLES = {"done": "green", "partial": "yellow", "failed": "red", "offline": "yellow", "removed": "dim"}
CHARACTERS_SHOWN = 140


def line(*parts: str | tuple[str, str], console: Console = out) -> None:
    """Each part is text, or text and a style."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    console.print(Text.assemble(*((printable(text), style) for text, style in styled)))


def notice(text: str, style: str = "yellow") -> None:
    line((text, style), console=err)


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage(), "dim")


def short(path: Path | str) -> str:
    """From the current folder, if that is shorter."""
    with suppress(ValueError):
        return min(os.path.relpath(path), str(path), key=len)
    return str(path)


def span(start: float, end: float) -> str:
    return f"{format_time(start)}–{format_time(end)}"


def moments(found: Sequence[Moment], first: int = 1, links: Sequence[Sequence[Link]] = ()) -> None:
    for number, moment in enumerate(found):
        weak = "  weak" if moment.weak else ""
        title = "" if moment.title == printable(moment.path.name) else f"  {moment.title}"
        line(
            f"{first + number:3}. ",
            (short(moment.path), "dim" if weak else "bold"),
            (f"  {span(moment.start, moment.end)}", "cyan"),
            title,
            ("".join(f"  {fact}" for fact in (moment.date, moment.language, moment.rights) if fact), "dim"),
        )
        line((f"     {moment.score:.2f}{weak}  {'; '.join(moment.why)}", "dim"))
        if moment.adds:
            line((f"     Adds {moment.adds}", "dim"))
        if moment.words:
            line((f"     “{excerpt(moment.words, CHARACTERS_SHOWN)}”", "italic"))
        if moment.on_screen:
            line(("     On screen: ", "dim"), excerpt(moment.on_screen, CHARACTERS_SHOWN))
        for link in links[number] if links else ():
            line("     → ", short(link.path), (f"  {span(link.start, link.end)}", "cyan"), (f"  {link.reason}", "dim"))


def summary(result: Summary, links: Sequence[Sequence[Link]] = ()) -> None:
    for text in result.notices:
        notice(text)
    moments(result.moments, links=links)
    if result.guides:
        line(("\nGuide images", "bold underline"))
    for guide in result.guides:
        line(", ".join(filter(None, (guide.title, guide.creator, guide.licence))), (f"  {guide.source}", "dim"))


def answer(result: Answer) -> None:
    strong = [moment for moment in result.moments if not moment.weak]
    line(("Moments", "bold underline"))
    for text in result.notices:
        notice(text)
    moments(strong or result.moments)
    line(("\nSummary, with links", "bold underline"))
    summary(result.summary, result.links)


def clips_lasting(count: int, seconds: float) -> str:
    return f"{count:,} clip{'' if count == 1 else 's'}, {format_time(seconds)}"


def contents_of(bin: Bin) -> str:
    return clips_lasting(len(bin.clips), seconds_in(bin.clips))


def bins(listed: Sequence[ListedBin]) -> None:
    for each in listed:
        line((each.name, "bold"), f"  {clips_lasting(each.clips, each.seconds)}", (f"  {each.changed[:10]}", "dim"))
    if not listed:
        notice("There are no bins yet.")


def bin_contents(bin: Bin) -> None:
    for text in bin.notices:
        notice(text)
    line((bin.name, "bold underline"), f"  {contents_of(bin)}")
    for number, clip in enumerate(bin.clips, 1):
        times, rights = (f"  {span(clip.start, clip.end)}", "cyan"), (clip.rights and f"  {clip.rights}", "dim")
        line(f"{number:3}. ", (clip.title, "bold"), times, rights, (clip.gap and f"  a gap: {clip.gap}", "yellow"))
        if clip.words:
            line((f"     “{excerpt(clip.words, CHARACTERS_SHOWN)}”", "italic"))
        if clip.note:
            line(("     Note: ", "dim"), clip.note)


def gaps(bin: Bin) -> None:
    for number, clip in enumerate(bin.clips, 1):
        if clip.gap:
            notice(f"Clip {number}, {clip.title}, is marked as missing: {clip.gap}")


def file_line(file: FileReport, console: Console = out) -> None:
    line(
        (f"{file.status:8}", STATUS_STYLES[file.status]),
        short(file.path),
        f": {file.cause}" if file.cause else "",
        console=console,
    )


def tally(kinds: Counter[str]) -> str:
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    total = "1 file" if kinds.total() == 1 else f"{kinds.total():,} files"
    return f"{total}: {counts}" if counts else total


def report(result: IndexReport, *, to_notices: bool = False) -> None:
    console = err if to_notices else out
    for text in result.notices:
        notice(text)
    if result.cluster_fault:
        notice(result.cluster_fault, "red")
    for file in result:
        if file.status not in ("done", "removed"):
            file_line(file, console)
    line(tally(Counter(file.action if file.status == "done" else file.status for file in result)), console=console)


def status(files: list[FileReport], overview: Overview) -> None:
    for file in files:
        file_line(file)
    line(tally(Counter(file.status for file in files)))
    for name, place in {"metadata": overview.store, **overview.devices}.items():
        line((f"{name:10}", "bold"), place)
    if overview.made_by:
        line(("\nMade by", "bold underline"))
    for track, counts in overview.made_by.items():
        line((f"{track:10}", "bold"), "; ".join(f"{maker} ({videos(count)})" for maker, count in counts.items()))
    if overview.upgrade:
        line(("\n`storyreel upgrade` would make", "bold underline"))
        steps(overview.upgrade, with_time=True)


def videos(count: int) -> str:
    return "1 video" if count == 1 else f"{count:,} videos"


def roughly(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {seconds / 60:.0f} min" if seconds < 7200 else f"about {seconds / 3600:,.0f} hours"


def steps(planned: list[UpgradeStep], *, with_time: bool) -> None:
    for step in planned:
        source = "from the files" if step.needs_video else "from what is stored"
        offline = f"; {videos(step.offline)} offline, left as they are" if step.offline else ""
        time = f" ({roughly(step.seconds)})" if with_time else ""
        line((" and ".join(step.tracks), "bold"), f": {videos(step.videos)} with {step.model}, {source}{time}{offline}")


def upgrade(result: UpgradeReport, *, is_plan: bool) -> None:
    steps(result.steps, with_time=is_plan)
    if not result.steps:
        line("Everything is up to date.")
    if result.files or result.notices or result.cluster_fault:
        report(result)


def corrected(found: Video) -> None:
    count, maker = len(found.transcript), found.made_by.get("speech")
    lines = f"{count:,} line{'s' * (count != 1)} from {maker}" if count else "no transcript"
    line(f"{short(found.path)} now has {lines}")


def removed(paths: list[str]) -> None:
    for path in paths:
        line(f"removed {short(path)}")


def problems(found: list[Problem]) -> None:
    for problem in found:
        line(("repaired " if problem.repaired else "problem  ", "green" if problem.repaired else "red"), problem.cause)
    if not found:
        line("The archive and its indexes agree.")


def topics(found: list[Topic]) -> None:
    for topic in found:
        line(
            (f"{topic.share:6.1%}  ", "cyan"),
            f"{', '.join(topic.words):50}",
            ("  │ ", "dim"),
            ", ".join(topic.concepts),
        )
    if not found:
        notice("There are no topics until the archive holds two videos.")


def video(result: Video) -> None:
    about = result.metadata
    facts = {
        "path": str(result.path),
        "copies": ", ".join(map(str, result.copies)),
        "status": f"{result.status}: {result.cause}" if result.cause else result.status,
        "video id": result.id,
        "duration": result.id and format_time(result.duration),
        "picture": f"{result.width}×{result.height} at {result.frame_rate} frames/s" if result.width else "",
        "timecode": result.timecode,
        **{name: getattr(about, name) for name in ("id", "title", "date", "rights", "description")},
        "tags": "; ".join(about.tags),
        "made by": "; ".join(f"{track}: {maker}" for track, maker in result.made_by.items()),
        "upgradable": "; ".join(f"{' and '.join(step.tracks)}: {step.model}" for step in result.upgrade),
    }
    for name, value in (*facts.items(), *about.fields.items()):
        if value:
            line((f"{name:12} ", "bold"), value)
    timed: dict[str, Sequence[Line | Shot]] = {"Chapters": about.chapters, "Shots": result.shots}
    for heading, parts in (timed | {"Transcript": result.transcript, "Text on screen": result.screen_text}).items():
        if parts:
            line((f"\n{heading}", "bold underline"))
        for part in parts:
            line((span(part.start, part.end), "cyan"), f"  {getattr(part, 'text', '')}".rstrip())
    if result.segments:
        line(("\nSegments: key words │ key concepts", "bold underline"))
    for segment in result.segments:
        line(
            (span(segment.start, segment.end), "cyan"), f"  {', '.join(segment.words)} │ {', '.join(segment.concepts)}"
        )


def training(result: TrainingReport) -> None:
    line(f"Trained the {result.form} form for {result.steps:,} steps on {result.queries} queries ({result.device}).")
    line(f"Reward on {result.held_out} held-out queries: {result.before:.3f} before, {result.after:.3f} after.")
    line("The new weights are kept." if result.kept else "They are no better, so the old weights stay.")
    line(f"Reward plot: {short(result.plot)}")
