"""The log of which videos have changed. A change's stamp tells it from one of the same number in another history."""

from storyreel.store.queries import Queries


class ChangeQueries(Queries):
    def last_change(self) -> int:
        return self._value("SELECT coalesce(max(number), 0) FROM changes")

    def stamp_of_change(self, number: int) -> str:
        return self._value("SELECT stamp FROM changes WHERE number = ?", number) or ""
