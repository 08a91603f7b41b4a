"""What the archive knows of files."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from storyreel.core.records import FileRecord, Listed, Metadata, Sidecars, Status
from storyreel.core.words import printable
from storyreel.store.backends.sqlite.scope import UNDER, under
from storyreel.store.queries import Queries


class FileState(NamedTuple):
    status: Status
    cause: str
    stamp: str
    sidecar_stamp: str
    video: int | None


class FileQueries(Queries):
    def states(self, roots: Iterable[str] | None = None) -> dict[str, FileState]:
        query = "SELECT path, status, cause, stamp, sidecar_stamp, video FROM files"
        searches = [(query,)] if roots is None else [(f"{query} WHERE {UNDER}", *under(root)) for root in roots]
        return {os.fsdecode(row[0]): FileState._make(row[1:]) for each in searches for row in self._rows(*each)}

    def any_under(self, root: str) -> bool:
        return bool(self._value(f"SELECT 1 FROM files WHERE {UNDER}", *under(root)))

    def has(self, path: str) -> bool:
        return bool(self._value("SELECT 1 FROM files WHERE path = ?", os.fsencode(path)))

    def video_at(self, path: str) -> int | None:
        return self._value("SELECT video FROM files WHERE path = ?", os.fsencode(path))

    def at(self, path: str) -> FileRecord | None:
        return next(iter(self._records("path = ?", os.fsencode(path))), None)

    def of(self, video_id: str) -> list[FileRecord]:
        """In order of path."""
        return self._records("id = ?", video_id)

    def paths_of(self, video: int) -> list[str]:
        """Those that can be read come first."""
        return self._paths("video = ? ORDER BY status IN ('offline', 'failed'), path", video)

    def paths_ending(self, ending: str, most: int) -> list[str]:
        return self._paths("substr(path, ?) = ? LIMIT ?", -len(os.fsencode(ending)), os.fsencode(ending), most)

    def paths_stamped(self, stamp: str) -> list[str]:
        return self._paths("stamp = ?", stamp)

    def is_sidecar(self, path: str) -> bool:
        return bool(self._value("SELECT 1 FROM file_documents WHERE instr(sidecars, ?)", json.dumps(path)))

    def count_by_status(self) -> dict[str, int]:
        return dict(self._rows("SELECT status, count(*) FROM files GROUP BY status"))

    def page(self, status: Status | None, limit: int, offset: int) -> list[Listed]:
        query = """SELECT path, status, cause, coalesce(id, ''), coalesce(title, ''), coalesce(duration, 0)
                   FROM files LEFT JOIN videos ON number = video WHERE status = coalesce(?, status)
                   ORDER BY status = 'done', status, path LIMIT ? OFFSET ?"""
        rows = self._rows(query, status, limit, offset)
        return [Listed(printable(os.fsdecode(path)), *facts) for path, *facts in rows]

    def _paths(self, test: str, *parameters: object) -> list[str]:
        return list(map(os.fsdecode, self._column(f"SELECT path FROM files WHERE {test}", *parameters)))

    def _records(self, test: str, parameter: object) -> list[FileRecord]:
        query = f"""SELECT path, id, status, cause, stamp, sidecar_stamp, device, sidecars, catalog
                    FROM files JOIN file_documents USING (path) LEFT JOIN videos ON number = video
                    WHERE {test} ORDER BY path"""
        return [
            FileRecord(
                os.fsdecode(path),
                video_id,
                status,
                cause,
                stamp,
                sidecar_stamp,
                device,
                Sidecars.from_json(json.loads(sidecars)),
                Metadata.from_json(json.loads(catalog)),
            )
            for path, video_id, status, cause, stamp, sidecar_stamp, device, sidecars, catalog in self._rows(
                query, parameter
            )
        ]
