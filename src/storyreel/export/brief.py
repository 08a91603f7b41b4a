"""The moments as Markdown to paste into a brief: what is said and written in each, and where. Nothing else."""

import re

from storyreel.core.clock import format_time
from storyreel.core.words import printable
from storyreel.export.edits import Edit, Sequence, one_line

# What Markdown, or its usual extensions, would take for markup: anywhere, and at the start of a block.
MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|^[-+=:]|(?<=\d)[.)](?=\s|$)|:(?=//)|@|(?<=www)\.")


def brief_text(title: str, sequence: Sequence) -> str:
    blocks = [f"# {as_text(title) or 'Summary'}"]
    for number, edit in enumerate(sequence.edits, 1):
        blocks += blocks_of(number, edit)
    return "\n\n".join(blocks) + "\n"


def blocks_of(number: int, edit: Edit) -> list[str]:
    moment, used = edit.cut.moment, edit.stretch.used
    place = [
        as_text(edit.path.name),
        f"{format_time(moment.start)}–{format_time(moment.end)}",
        f"timecode {edit.clock.label(used.start)}–{edit.clock.label(used.stop)}",
        as_text(moment.date),
        as_text(edit.cut.rights),
    ]
    blocks = [f"## {number}. {as_text(moment.title)}", " · ".join(filter(None, place))]
    blocks += [f"> {as_text(moment.words)}"] if moment.words else []
    blocks += [f"On screen: {as_text(moment.on_screen)}"] if moment.on_screen else []
    blocks += [] if moment.words or moment.on_screen or edit.cut.gap else ["No words."]
    return [*blocks, f"Note: {as_text(edit.marker)}"] if edit.marker else blocks


def as_text(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(printable(text)))
