"""Changes of space. New vectors are stored beside the old, and one commit puts all of them to use.

Each function is one or more transactions; the caller holds the writer's lock.
"""

from collections.abc import Mapping

from storyreel.core.records import Floats, Shelf, Space
from storyreel.store.backends.faiss.blocks import forget_files
from storyreel.store.folder import ArchiveFolder
from storyreel.store.link_queries import StoredModel, switch_model
from storyreel.store.queries import as_json
from storyreel.store.shelves import StoredSpace, add_active, add_shelves, add_space, put_block, stored_spaces

BLOCKS_AT_ONCE = 1000


def furnish(folder: ArchiveFolder, spaces: list[Space], shelves: list[Shelf]) -> None:
    with folder.database.write() as connection:
        add_active(connection, spaces, shelves)


def redescribe(folder: ArchiveFolder, space: Space, makers: Mapping[str, str]) -> None:
    """For the same vectors under another name or calibration. `makers` maps old names in `tracks` to new ones."""
    with folder.database.write() as connection:
        query = "UPDATE spaces SET description = ? WHERE role = ? AND state = 'active'"
        connection.execute(query, (as_json(space), space.role))
        connection.executemany("UPDATE tracks SET made_by = ?2 WHERE made_by = ?1", makers.items())


def begin(folder: ArchiveFolder, space: Space) -> StoredSpace:
    """The space, staged with the shelves of the one that it is to replace. What an earlier attempt staged is kept."""
    with folder.database.write() as connection:
        by_state = {each.state: each for each in stored_spaces(connection) if each.space.role == space.role}
        earlier, shelves = by_state.get("staged"), by_state["active"].shelves
        if earlier and earlier.space.compares_with(space) and len(earlier.shelves) == len(shelves):
            number = earlier.number
            connection.execute("UPDATE spaces SET description = ? WHERE number = ?", (as_json(space), number))
        else:
            connection.execute("UPDATE spaces SET state = 'retired' WHERE role = ? AND state = 'staged'", (space.role,))
            number = add_space(connection, space, "staged")
            add_shelves(connection, number, shelves, suffix=f"@{number}")
        return next(each for each in stored_spaces(connection) if each.number == number)


def put_staged(folder: ArchiveFolder, staged: StoredSpace, videos: Mapping[int, Mapping[str, Floats]]) -> None:
    """Each video's vectors are by shelf."""
    with folder.database.write() as connection:
        for video, vectors in videos.items():
            for shelf in staged.shelves:
                put_block(connection, video, shelf, vectors[shelf.name])
            connection.execute("INSERT OR IGNORE INTO staged VALUES (?, ?)", (video, staged.number))


def switch(folder: ArchiveFolder, staged: StoredSpace, makers: Mapping[str, str], links: StoredModel) -> None:
    """`makers` says, by track, what has now made it. `links` was fitted in the new space, and has its rows."""
    with folder.database.write() as connection:
        query = "UPDATE spaces SET state = iif(number = ?, 'active', 'retired') WHERE role = ?"
        connection.execute(query, (staged.number, staged.space.role))
        connection.execute("DELETE FROM staged WHERE space = ?", (staged.number,))
        connection.executemany("UPDATE tracks SET made_by = ?2 WHERE track = ?1 AND made_by != ''", makers.items())
        switch_model(connection, links)


def abandon(folder: ArchiveFolder, role: str) -> None:
    with folder.database.write() as connection:
        connection.execute("UPDATE spaces SET state = 'retired' WHERE role = ? AND state = 'staged'", (role,))


def delete_retired(folder: ArchiveFolder) -> None:
    """A little at a time, so that the log stays small."""
    with folder.database.read() as connection:
        retired = [each for each in stored_spaces(connection) if each.state == "retired"]
    query = "DELETE FROM blocks WHERE block IN (SELECT block FROM blocks WHERE kind = ? LIMIT ?)"
    for stored in retired:
        for shelf in stored.shelves:
            deleted = BLOCKS_AT_ONCE
            while deleted == BLOCKS_AT_ONCE:
                with folder.database.write() as connection:
                    forget_files(connection, shelf.kind)
                    deleted = connection.execute(query, (shelf.kind, BLOCKS_AT_ONCE)).rowcount
        with folder.database.write() as connection:
            connection.execute("DELETE FROM spaces WHERE number = ?", (stored.number,))
