"""Takes videos out of everything that holds something of them."""

from storyreel.core.paths import PathLike, spellings
from storyreel.indexer.describing import settle_stale_videos
from storyreel.linker.forgetting import forget_words, words_in_videos
from storyreel.store.reader import reading
from storyreel.store.removals import Removal
from storyreel.store.videos import find_file
from storyreel.store.writer import Writer
from storyreel.workflows.index import require_cluster_to_follow
from storyreel.workflows.upkeep import update_derived
from storyreel.workflows.workspace import Workspace


def remove(workspace: Workspace, paths: list[PathLike]) -> list[str]:
    """If one path is not in the archive, nothing is removed."""
    with workspace.writing():
        removed = take_out(workspace, paths)
    require_cluster_to_follow(workspace)
    return removed


def take_out(workspace: Workspace, paths: list[PathLike]) -> list[str]:
    folder = workspace.folder
    removed: set[str] = set()
    with reading(folder) as reader:
        for path in paths:
            under = reader.files.states(spellings(path))
            copies = [] if under else reader.files.of(find_file(reader, path, by_name=False).video_id or "")
            removed.update(under, (file.path for file in copies))
        files = list(filter(None, map(reader.files.at, removed)))
        video_ids = {file.video_id for file in files if file.video_id}
        words = words_in_videos(reader, list(filter(None, map(reader.number, video_ids))))
    Writer(folder).forget_files(removed, [Removal(file.path, file.video_id, file.stamp) for file in files])
    settle_stale_videos(folder, workspace.models())
    update_derived(workspace, erase=True)
    forget_words(folder, words)
    Writer(folder).erase_traces()
    for piece in (
        piece for video_id in video_ids for piece in workspace.settings.previews_folder.glob(f"{video_id}-*.mp4")
    ):
        piece.unlink(missing_ok=True)
    return sorted(removed)
