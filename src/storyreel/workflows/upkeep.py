"""Keeps what is derived up with the archive, checks it, and moves it to and from a cluster."""

from storyreel.core.errors import UsageError
from storyreel.core.records import Problem
from storyreel.linker.fitting import link_problems
from storyreel.store.backends.sqlite.vocabulary import save_vocabulary
from storyreel.store.folder import save_settings
from storyreel.store.salvage import page_faults
from storyreel.tracks.track import PASSAGES
from storyreel.workflows.relink import Relinking
from storyreel.workflows.workspace import Workspace


def update_derived(workspace: Workspace, *, refit: bool = False, erase: bool = False) -> None:
    """Hold the writer's lock. With `erase`, the saved indexes keep nothing of a removed video."""
    workspace.save_vector_indexes(erase=erase)
    with workspace.reading() as reader:
        passages = reader.count_vectors(PASSAGES.name)
    save_vocabulary(workspace.folder, passages, erase=erase)
    Relinking(workspace).update(refit=refit)


def check(workspace: Workspace, *, repair: bool) -> list[Problem]:
    from storyreel.indexer.describing import settle_stale_videos
    from storyreel.store.check import rebuild
    from storyreel.store.staging import delete_retired

    found = problems(workspace)
    if not repair:
        return [Problem(cause) for cause in found]
    with workspace.writing() as folder:
        rebuild(folder)
        delete_retired(folder)
        settle_stale_videos(folder, workspace.models())
        update_derived(workspace)
        if workspace.cluster:
            workspace.cluster.rebuild()
        left = problems(workspace)
    return [Problem(cause, repaired=cause not in left) for cause in dict.fromkeys(found + left)]


def problems(workspace: Workspace) -> list[str]:
    from storyreel.store.check import find_problems

    if faults := page_faults(workspace.folder):
        return [f"the database is damaged: {' '.join(faults[0].split())}"]
    workspace.folder.loaded.clear()  # What was read before the damage would hide it.
    with workspace.reading() as reader:
        of_links = link_problems(reader)
    # A cluster's documents are made with the link model.
    of_cluster = workspace.cluster.problems() if workspace.cluster and not of_links else []
    return find_problems(workspace.folder) + of_links + of_cluster


def move(workspace: Workspace, to: str, vectors: bool | None) -> Workspace:
    """Returns the workspace that uses the new place. That is ready before the settings name it."""
    if vectors and to == "sqlite":
        raise UsageError("vectors can move only to a cluster; without one they are in FAISS")
    keeps = workspace.settings.elasticsearch_vectors if vectors is None else vectors
    settings: dict[str, str | bool] = {"elasticsearch": to, "elasticsearch_vectors": keeps}
    if to == "sqlite":
        settings = {"elasticsearch": "", "elasticsearch_vectors": False}
    moved = Workspace(workspace.path, workspace.overrides | settings)
    left, cluster = workspace.cluster, moved.cluster
    if cluster:
        cluster.catch_up()
    with moved.writing():
        if not moved.settings.elasticsearch_vectors:
            moved.save_vector_indexes()
        save_settings(moved.path, cluster.settings_to_save() if cluster else settings)
        moved.save_vector_indexes()
    if left:
        left.leave_for(cluster)
    workspace.close()
    return moved
