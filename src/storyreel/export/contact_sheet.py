"""The moments' thumbnails on one sheet, each with its number, title, time, rights and note."""

import math
from pathlib import Path

from PIL import Image, ImageOps

from storyreel.core.clock import format_time
from storyreel.core.errors import UsageError
from storyreel.core.records import Cut
from storyreel.export.edits import WEAK, one_line
from storyreel.export.lettering import Label, draw_labels

WIDTH, HEIGHT, CAPTION, GAP, HEADING = 400, 225, 52, 20, 56
LARGE, SMALL, LINE = 28, 16, 24
MOST_MOMENTS = 1000
PAPER, INK, SOFT = "#faf9f6", "#1d1c1a", "#65625b"


def write_contact_sheet(title: str, cuts: list[Cut], file: Path) -> None:
    moments = [cut.moment for cut in cuts]
    remarks = [list(filter(None, (one_line(cut.rights), one_line(cut.marker)))) for cut in cuts]
    caption = CAPTION + LINE * max(map(len, remarks))
    if len(moments) > MOST_MOMENTS:
        raise UsageError(f"a contact sheet holds {MOST_MOMENTS:,} moments, and there are {len(moments):,}")
    columns = min(len(moments), max(4, math.isqrt(len(moments))))
    rows, top = math.ceil(len(moments) / columns), GAP + HEADING * bool(title)
    sheet = Image.new("RGB", (GAP + columns * (WIDTH + GAP), top + rows * (HEIGHT + caption + GAP)), PAPER)
    labels = [Label(title, GAP, GAP, sheet.width - 2 * GAP, LARGE, INK)]
    for number, moment in enumerate(moments):
        left, y = GAP + number % columns * (WIDTH + GAP), top + number // columns * (HEIGHT + caption + GAP)
        sheet.paste("black", (left, y, left + WIDTH, y + HEIGHT))
        if moment.thumbnail and moment.thumbnail.is_file():
            with Image.open(moment.thumbnail) as thumbnail:
                sheet.paste(ImageOps.pad(thumbnail, (WIDTH, HEIGHT)), (left, y))
        labels.append(Label(moment.title, left, y + HEIGHT + 4, WIDTH, SMALL, INK, prefix=f"{number + 1}. "))
        times = f"{format_time(moment.start)} - {format_time(moment.end)}"
        for row, text in enumerate([f"{times}, {WEAK}" if moment.weak else times, *remarks[number]], 1):
            labels.append(Label(text, left, y + HEIGHT + 4 + LINE * row, WIDTH, SMALL, SOFT))
    draw_labels(sheet, labels)
    sheet.save(file, "JPEG", quality=88)
