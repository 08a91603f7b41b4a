"""The one entry object. It checks arguments and wires the parts together; they are imported as they are needed."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from storyreel import limits
from storyreel.encoders.models import Models
from storyreel.errors import ArchiveError, InputError, UsageError
from storyreel.filters import FilterOptions, Filters
from storyreel.identity import check_models, describe_models, model_names
from storyreel.paths import PathLike, canonical, spellings
from storyreel.records import (
    Answer,
    Direction,
    FileReport,
    IndexReport,
    Link,
    LinkMethod,
    Moment,
    Problem,
    Progress,
    SegmentLinks,
    Summary,
    Topic,
    Video,
)
from storyreel.settings import DEFAULT_ARCHIVE, load_settings
from storyreel.store.folder import ArchiveFolder, check_can_create, create_archive, is_archive, writer_lock
from storyreel.store.reader import reading
from storyreel.store.videos import find_file, video_of
from storyreel.store.writer import Writer

if TYPE_CHECKING:
    from storyreel.answering import Answerer
    from storyreel.linker.links import LinkOptions


class Archive:
    """An archive folder, which the first `index` creates. Any number of threads and processes may read it.

    Keyword arguments are settings, such as `workers=4`. `search`, `summarize`, `links` and `query` all take the
    filters that `FilterOptions` lists.
    """

    def __init__(self, path: PathLike = DEFAULT_ARCHIVE, **settings: Any) -> None:
        self.path = Path(os.path.realpath(os.path.expanduser(path)))
        self._overrides = settings
        self._opened: ArchiveFolder | None = None
        self.settings = load_settings(self.path, settings)
        self._models = Models(self.settings)
        if is_archive(self.path):
            self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._opened = None

    def index(
        self,
        paths: PathLike | Iterable[PathLike] = (),
        *,
        speech: bool = True,
        catalog: PathLike | None = None,
        retry: bool = False,
        progress: Callable[[Progress], None] | None = None,
    ) -> IndexReport:
        """Brings the archive up to date with these files and folders. A bad file is reported, and the rest go on.

        `speech=False` skips recognition, which a later run makes up for. `retry` reads failed and partial files
        again even if they have not changed; with no paths it reads only those. `progress` is called from any thread.
        """
        from storyreel.indexer.discovery import discover
        from storyreel.indexer.run import Run

        roots = [canonical(path) for path in _as_list(paths)]
        if not roots and not catalog and not retry:
            raise UsageError("give the files or folders to index")
        if retry and not roots:
            roots = [file.path for file in self.status() if file.status in ("failed", "partial")]
        scan = discover(roots, skip=str(self.path))
        if roots and not is_archive(self.path):
            check_can_create(self.path)
            if not scan.files:
                causes = [f"{path}: {cause}" for path, cause in scan.faults.items()]
                raise InputError("; ".join(causes) or f"there are no videos in {', '.join(roots)}")
            self._create()
        with self._writing() as folder:
            report = Run(folder, self._models, self.settings, self._update_derived, speech, retry, progress).index(
                roots, scan, Path(catalog) if catalog else None
            )
            self._update_derived()
        return report

    def search(
        self,
        text: str = "",
        *,
        image: PathLike | None = None,
        limit: int = 10,
        offset: int = 0,
        **filters: Unpack[FilterOptions],
    ) -> list[Moment]:
        """The moments that best match the text, the still, or both. A "quoted phrase" must occur word for word."""
        _check_page(limit, offset)
        with self._answering(filters) as answerer:
            return answerer.moments(answerer.search(text, image), limit, offset)

    def summarize(self, text: str, *, length: int = 8, **filters: Unpack[FilterOptions]) -> Summary:
        """Up to `length` moments from across the archive, in playing order; fewer if few match."""
        _check_count("length", length, 1, limits.SUMMARY_MOMENTS)
        with self._answering(filters) as answerer:
            return answerer.summary(answerer.search(text), length)[0]

    def links(
        self,
        video: PathLike,
        at: float | tuple[float, float],
        *,
        limit: int = 10,
        offset: int = 0,
        method: LinkMethod = "default",
        direction: Direction = "picture-speech",
        diversity: float | None = None,
        **filters: Unpack[FilterOptions],
    ) -> list[Link]:
        """Moments of other videos that go with what `video` shows and says at a time, or over a (start, end) range.

        `diversity`, from 0 to 1, trades relevance for variety in the default method. `direction` is for "bilda".
        """
        _check_page(limit, offset)
        with self._answering(filters) as answerer:
            options = self._link_options(method, direction, diversity)
            return answerer.links([answerer.anchor(video, at)], offset + limit, options)[0][offset:]

    def all_links(
        self,
        *,
        limit: int = 10,
        method: LinkMethod = "default",
        direction: Direction = "picture-speech",
        diversity: float | None = None,
        **filters: Unpack[FilterOptions],
    ) -> Iterator[SegmentLinks]:
        """The links from every segment of every video that passes the filters."""
        _check_page(limit, 0)
        with self._answering(filters) as answerer:
            yield from answerer.all_links(limit, self._link_options(method, direction, diversity))

    def topics(self, *, size: int = 5) -> list[Topic]:
        """What the archive is about, as BiLDA finds it: each topic's `size` likeliest words and visual concepts."""
        from storyreel.linker.topics import list_topics

        _check_count("size", size, 1, limits.RESULTS)
        with reading(self._open()) as reader:
            return list_topics(reader, size)

    def query(
        self,
        text: str,
        *,
        image: PathLike | None = None,
        limit: int = 10,
        length: int = 8,
        links: int = 3,
        **filters: Unpack[FilterOptions],
    ) -> Answer:
        """`limit` matching moments, a summary of up to `length`, and `links` links from each of its moments."""
        _check_page(limit, 0)
        _check_count("length", length, 1, limits.SUMMARY_MOMENTS)
        _check_count("links", links, 0, limits.LINKS_PER_MOMENT)
        with self._answering(filters) as answerer:
            return answerer.answer(answerer.search(text, image), limit, length, links, self._link_options())

    def video(self, video: PathLike) -> Video:
        """All that is known of one file, given by its path or by its video's id."""
        from storyreel.linker.model import label_segments

        with reading(self._open()) as reader:
            found = video_of(reader, find_file(reader, video))
            number = reader.number(found.id)
            return found if number is None else replace(found, segments=label_segments(reader, number))

    def status(self) -> list[FileReport]:
        """Every file's state and its cause, as of the last run that looked at it."""
        with reading(self._open()) as reader:
            return [FileReport(path, state.status, state.cause) for path, state in sorted(reader.file_states().items())]

    def remove(self, paths: PathLike | Iterable[PathLike]) -> list[str]:
        """Takes files, folders of them, or ids out of the archive, and returns the paths. The videos are not touched.

        A video goes, with its vectors, words and thumbnails, when its last copy does; an id names every copy.
        """
        from storyreel.indexer.ingest import settle_stale_videos

        with self._writing() as folder:
            removed: set[str] = set()
            with reading(folder) as reader:
                for path in _as_list(paths):
                    under = reader.file_states(spellings(path)) or [
                        file.path for file in reader.files_of(os.fspath(path))
                    ]
                    removed.update(under or [find_file(reader, path, by_name=False).path])
            Writer(folder).forget_files(removed)
            settle_stale_videos(folder, self._models)
            self._update_derived(force=True)
            Writer(folder).erase_traces()
        return sorted(removed)

    def check(self, *, repair: bool = False) -> list[Problem]:
        """Compares everything derived with what it is derived from. `repair` rebuilds it, and needs no video."""
        from storyreel.indexer.ingest import settle_stale_videos
        from storyreel.store.check import find_problems, rebuild

        found = find_problems(self._open())
        if not repair:
            return [Problem(cause) for cause in found]
        with self._writing() as folder:
            rebuild(folder)
            settle_stale_videos(folder, self._models)
            self._update_derived(force=True)
            left = find_problems(folder)
        return [Problem(cause, repaired=cause not in left) for cause in dict.fromkeys(found + left)]

    def export(
        self, result: Answer | Summary | list[Moment] | list[Link] | Iterator[SegmentLinks], path: PathLike
    ) -> None:
        """Writes a result in the format that the extension names: .html or .json; for `all_links`, .jsonl or .trec."""
        from storyreel.export.files import export

        export(result, Path(path))

    def _open(self) -> ArchiveFolder:
        if not self._opened:
            if not is_archive(self.path):
                raise ArchiveError(
                    f"there is no archive at {self.path}; check the path, or make one with `storyreel index`"
                )
            # Another process may have made the archive, and chosen its models, since this object was.
            self.settings = load_settings(self.path, self._overrides)
            self._models, folder = Models(self.settings), ArchiveFolder(self.path)
            check_models(folder, self._models)
            self._opened = folder
        return self._opened

    def _create(self) -> None:
        about = describe_models(self._models)
        with writer_lock(self.path):
            if not is_archive(self.path):
                create_archive(self.path, about, model_names(self._models))

    @contextmanager
    def _writing(self) -> Iterator[ArchiveFolder]:
        folder = self._open()
        with writer_lock(self.path):
            yield folder

    @contextmanager
    def _answering(self, filters: FilterOptions) -> Iterator["Answerer"]:
        from storyreel.answering import Answerer

        parsed = Filters.parse(filters)
        with reading(self._open()) as reader:
            yield Answerer(reader, self._models, parsed)

    def _link_options(
        self, method: LinkMethod = "default", direction: Direction = "picture-speech", diversity: float | None = None
    ) -> "LinkOptions":
        from storyreel.linker.links import LinkOptions

        diversity = self.settings.diversity if diversity is None else diversity
        return LinkOptions(method, direction, diversity, word2vec=self.settings.bidnn_inputs == "word2vec")

    def _update_derived(self, *, force: bool = False) -> None:
        from storyreel.linker.fitting import update_links
        from storyreel.store.saved_indexes import save_indexes

        folder, models, word2vec = self._open(), self._models, self.settings.bidnn_inputs == "word2vec"
        save_indexes(folder, force=force)
        update_links(folder, models.concept_names, lambda: models.concept_vectors, word2vec=word2vec, force=force)


def _as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if "" in listed:  # An unset shell variable must not stand for the current folder.
        raise UsageError("a path is empty")
    return listed


def _check_count(name: str, count: int, least: int, most: int) -> None:
    if not least <= count <= most:
        raise UsageError(f"{name} must be from {least} to {most:,}, not {count:,}")


def _check_page(limit: int, offset: int) -> None:
    _check_count("limit", limit, 1, limits.RESULTS)
    _check_count("offset", offset, 0, limits.RESULTS - limit)
