"""Which videos have vectors of a kind, and how many."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Integers
from storyreel.store.queries import Queries, integers_from
from storyreel.store.shelves import StoredShelf

IS_LIVE = "EXISTS (SELECT 1 FROM files WHERE video = blocks.video)"


class Block(NamedTuple):
    number: int
    video: int
    rows: int


def live_blocks(connection: sqlite3.Connection, kind: str) -> Integers:
    """Rows of block, video and count, in rising order."""
    query = f"SELECT group_concat(block || ' ' || video || ' ' || count, ' ') FROM blocks WHERE kind = ? AND {IS_LIVE}"
    rows = integers_from(connection.execute(query, (kind,))).reshape(-1, 3)
    return rows[np.argsort(rows[:, 0], kind="stable")]


class BlockQueries(Queries):
    """Of videos that have a file."""

    def counts_by_video(self, shelf: StoredShelf) -> Integers:
        """It ends with a 0, which stands for every later video."""
        _, videos, counts = live_blocks(self._connection, shelf.kind).T
        by_video = np.zeros(videos.max(initial=0) + 2, np.int64)
        by_video[videos] = counts
        return by_video

    def after(self, shelf: StoredShelf, block: int) -> list[Block]:
        """In rising order."""
        query = f"SELECT block, video, count FROM blocks WHERE kind = ? AND block > ? AND {IS_LIVE} ORDER BY block"
        return list(map(Block._make, self._rows(query, shelf.kind, block)))

    def of(self, shelf: StoredShelf, videos: Sequence[int]) -> list[Block]:
        """Without any that is not of its stated size."""
        query = f"""SELECT block, video, count FROM json_each(?) AS asked CROSS JOIN blocks ON video = asked.value
                    WHERE kind = ? AND length(data) = 2 * count * ? AND {IS_LIVE}"""
        return list(map(Block._make, self._rows(query, json.dumps(videos), shelf.kind, shelf.width)))
