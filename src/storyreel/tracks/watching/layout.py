"""Puts lines in the order in which a viewer reads them."""

from storyreel.core.records import Line
from storyreel.models.reading.boxes import TextBox
from storyreel.tracks.watching.following import Sighting

# The lines of one caption may come and go a little apart.
TOGETHER_SECONDS = 1.0
# In heights of the smaller line.
BESIDE, BELOW = 1.5, 0.8


def in_reading_order(sightings: list[Sighting]) -> tuple[Line, ...]:
    """Block by block, in order of time. The lines of a block, such as a name and its role, share one span."""
    blocks, recent = list[list[Sighting]](), list[list[Sighting]]()
    for line in sorted(sightings, key=lambda each: each.start):
        recent = [block for block in recent if line.start - block[0].start <= TOGETHER_SECONDS]
        if not (joined := [block for block in recent if any(belong_together(line, each) for each in block)]):
            joined = [[]]
            blocks += joined
            recent += joined
        for block in joined[1:]:
            joined[0] += block
            recent.remove(block)
            block.clear()
        joined[0].append(line)
    placed = sorted(filter(None, blocks), key=lambda block: (block[0].start, min(each.box.y for each in block)))
    return tuple(
        Line(block[0].start, max(each.end for each in block), line.reading.text)
        for block in placed
        for line in row_by_row(block)
    )


def belong_together(one: Sighting, other: Sighting) -> bool:
    (left, top, right, bottom), (its_left, its_top, its_right, its_bottom) = one.box.bounds, other.box.bounds
    across, down = max(left, its_left) - min(right, its_right), max(top, its_top) - min(bottom, its_bottom)
    height = min(one.box.height, other.box.height)
    is_near = across < BESIDE * height if share_a_row(one.box, other.box) else across < 0 and down < BELOW * height
    return is_near and abs(one.end - other.end) <= TOGETHER_SECONDS


def share_a_row(one: TextBox, other: TextBox) -> bool:
    return abs(one.y - other.y) < min(one.height, other.height) / 3


def row_by_row(block: list[Sighting]) -> list[Sighting]:
    rows: list[list[Sighting]] = []
    for line in sorted(block, key=lambda each: each.box.y):
        if not rows or not share_a_row(rows[-1][0].box, line.box):
            rows.append([])
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda each: each.box.x)]
