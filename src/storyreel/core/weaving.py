"""Fits new things in among those that someone has put in order."""

from collections.abc import Hashable, Iterable


def woven[Item: Hashable](arranged: Iterable[Item], proposed: Iterable[Item]) -> list[Item]:
    """`arranged` keeps its order. Each further item of `proposed` comes after the one that it follows there."""
    items, place = list(arranged), 0
    for item in proposed:
        if item not in items:
            items.insert(place, item)
        place = items.index(item) + 1
    return items
