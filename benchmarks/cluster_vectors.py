"""A cluster's vector search beside FAISS's: cluster_vectors.py QUERIES.txt ARCHIVE URL

It needs 160 queries. It fills indices on the cluster, and deletes them afterwards. The archive does not change.
"""

import sys
from pathlib import Path

from common import medians, row, seconds
from recall import FILTERS, recalls

from storyreel import Archive
from storyreel.workflows.workspace import Workspace


def main(queries: list[str], path: Path, url: str) -> None:
    if Workspace(path, {}).cluster:
        sys.exit(f"{path} uses a cluster already, and its indices would be deleted")
    places = {"FAISS": {}, "cluster": {"elasticsearch": url, "elasticsearch_vectors": True}}
    workspaces = {name: Workspace(path, settings) for name, settings in places.items()}
    cluster = workspaces["cluster"].cluster
    cluster.mirror.catch_up()
    row("sending the vectors", f"{seconds(cluster.vectors.catch_up):.0f} s")
    for name, workspace in workspaces.items():
        row(name, "recall@20", ", ".join(recalls(workspace, "keyframes", queries[-100:])))
    archives, coming = {name: Archive(path, **settings) for name, settings in places.items()}, iter(queries)
    for kind in ("no filter", "a tenth"):
        calls = {
            name: lambda archive=archive, kind=kind: archive.search(next(coming), **FILTERS[kind])
            for name, archive in archives.items()
        }
        row(f"search, {kind}", *(f"{name} {1000 * took:.0f} ms" for name, took in medians(calls, repeats=40).items()))
    cluster.leave_for(None)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text().splitlines(), Path(sys.argv[2]).absolute(), sys.argv[3])
