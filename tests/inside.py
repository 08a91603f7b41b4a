"""The parts of an archive that users do not see, opened beside an `Archive` as another process would open them."""

import sqlite3
import weakref
from contextlib import closing

from storyreel.workflows.workspace import Workspace

_workspaces = weakref.WeakKeyDictionary()


def workspace_of(archive):
    if archive not in _workspaces or _workspaces[archive][0] != archive.settings:
        _workspaces[archive] = (
            archive.settings,
            Workspace(archive.path, archive.settings.model_dump(exclude_unset=True)),
        )
    return _workspaces[archive][1]


def folder_of(archive):
    return workspace_of(archive).folder


def cluster_of(archive):
    return workspace_of(archive).cluster.mirror


def rows(archive, query, *parameters):
    with closing(sqlite3.connect(archive.path / "archive.sqlite")) as connection, connection:
        return connection.execute(query, parameters).fetchall()
