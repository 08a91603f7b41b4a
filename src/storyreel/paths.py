"""How a path that a user gives becomes the path that the archive knows."""

import os

PathLike = str | os.PathLike[str]


def canonical(path: PathLike) -> str:
    """Absolute, with linked folders followed. A linked file keeps its own name: its sidecars are beside the link."""
    path = os.path.expanduser(path)
    if os.path.isfile(path):
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return os.path.realpath(path)


def spellings(path: PathLike) -> list[str]:
    """The paths under which something may have been indexed: a scan keeps the names of the links that it follows."""
    return list(dict.fromkeys((os.path.abspath(os.path.expanduser(path)), canonical(path), os.path.realpath(path))))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
