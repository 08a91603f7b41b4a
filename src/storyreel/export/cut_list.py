"""The moments as rows, for a spreadsheet or a program."""

import csv
import io
import unicodedata
from typing import Any

from storyreel.core.words import printable
from storyreel.export.edits import Sequence

TIMES = ("in", "out", "duration", "timecode_in", "timecode_out")
FACTS = ("title", "words", "rights", "video_id", "on_screen", "language", "date")
COLUMNS = ("source", *TIMES, *FACTS, "note", "gap")


def cut_rows(sequence: Sequence) -> list[dict[str, Any]]:
    rows = []
    for edit in sequence.edits:
        moment = edit.cut.moment
        times = [round(time, 6) for time in (moment.start, moment.end, moment.end - moment.start)]
        labels = [edit.clock.label(frame) for frame in (edit.stretch.used.start, edit.stretch.used.stop)]
        source, facts = str(edit.path) if edit.path.name else "", [getattr(moment, name) for name in FACTS]
        cells = source, *times, *labels, *facts, edit.cut.note, edit.cut.gap
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


def csv_text(sequence: Sequence) -> str:
    """Excel needs the byte-order mark to read UTF-8. Every text is quoted, so a semicolon starts no new cell."""
    writer = csv.writer(file := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    writer.writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in cut_rows(sequence)
    )
    return f"\ufeff{file.getvalue()}"


def as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from taking the cell for a formula."""
    cell = printable(cell)
    return f"'{cell}" if unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@")) else cell
