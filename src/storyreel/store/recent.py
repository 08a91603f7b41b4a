"""Lists that many questions need, and that grow with the archive: a common word's passages, or a filter's videos."""

import threading
from collections.abc import Callable, Hashable

from cachetools import LRUCache, cached

from storyreel.core.records import Integers

MOST_BYTES, ENTRY_BYTES = 64 * 2**20, 1024
type Recall = Callable[[Hashable, Callable[[], Integers]], Integers]


def recent_lists() -> Recall:
    """For one committed state. It gives the list of that name, and works it out unless it was lately asked for."""
    lists = LRUCache[Hashable, Integers](MOST_BYTES, getsizeof=lambda each: each.nbytes + ENTRY_BYTES)

    @cached(lists, key=lambda name, work_out: name, lock=threading.Lock())
    def recall(name: Hashable, work_out: Callable[[], Integers]) -> Integers:
        numbers = work_out()
        numbers.flags.writeable = False
        return numbers

    return recall
