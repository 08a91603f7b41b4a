"""The one entry object. It checks arguments and wires the parts together; they are imported as they are needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from storyreel import limits
from storyreel.arguments import check_choice, check_count
from storyreel.encoders.models import Models
from storyreel.errors import ArchiveError, InputError, UsageError
from storyreel.filters import FilterOptions, Filters
from storyreel.identity import check_models, describe_models, model_names
from storyreel.options import LinkOptions, SummaryOptions, Time
from storyreel.paths import PathLike, canonical, spellings
from storyreel.records import (
    Anchor,
    Answer,
    FileReport,
    Form,
    IndexReport,
    Link,
    Moment,
    Problem,
    Progress,
    SegmentLinks,
    Summary,
    Topic,
    TrainingReport,
    Video,
    match_notices,
)
from storyreel.settings import DEFAULT_ARCHIVE, load_settings
from storyreel.store.folder import ArchiveFolder, check_can_create, create_archive, is_archive, writer_lock
from storyreel.store.reader import reading
from storyreel.store.videos import find_file, video_of
from storyreel.store.writer import Writer

if TYPE_CHECKING:
    from storyreel.answering import Answerer
    from storyreel.linker.links import Approach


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

    def summarize(self, text: str = "", **options: Unpack[SummaryOptions]) -> Summary:
        """Moments from across the archive that tell the story, in playing order; fewer than asked if few match.

        With no text, it is a summary of `videos`, or of the videos that pass the filters.
        """
        from storyreel.summarising import Summariser

        with self._answering(options, SummaryOptions) as answerer:
            search = answerer.search(text) if text.strip() or answerer.videos is None else None
            return Summariser(answerer, self.settings, options).summary(search)[0]

    def links(
        self, video: PathLike, at: Time, *, limit: int = 10, offset: int = 0, **options: Unpack[LinkOptions]
    ) -> list[Link]:
        """Moments of other videos that go with what `video` shows and says at a time, or over a (start, end) range."""
        _check_page(limit, offset)
        with self._answering(options, LinkOptions) as answerer:
            return answerer.links([answerer.anchor(video, at)], offset + limit, self._approach(options))[0][offset:]

    def all_links(self, *, limit: int = 10, **options: Unpack[LinkOptions]) -> Iterator[SegmentLinks]:
        """The links from every segment of every video that passes the filters."""
        _check_page(limit, 0)
        with self._answering(options, LinkOptions) as answerer:
            yield from answerer.all_links(limit, self._approach(options))

    def query(
        self,
        text: str,
        *,
        image: PathLike | None = None,
        limit: int = 10,
        links: int = 3,
        **options: Unpack[SummaryOptions],
    ) -> Answer:
        """`limit` matching moments, a summary, and `links` links from each of its moments."""
        from storyreel.summarising import Summariser

        _check_page(limit, 0)
        check_count("links", links, 0, limits.LINKS_PER_MOMENT)
        with self._answering(options, SummaryOptions) as answerer:
            search = answerer.search(text, image)
            moments = answerer.moments(search, limit)
            summary, spans = Summariser(answerer, self.settings, options).summary(search)
            anchors = [Anchor(span.video, span.start, span.end) for span in spans]
            onward = answerer.links(anchors, links, self._approach({}), as_one_page=True)
        return Answer(search.query.text, moments, summary, onward, match_notices(moments))

    def train(
        self,
        queries: Iterable[str] | Mapping[str, SummaryOptions] = (),
        *,
        form: Form = "default",
        steps: int = 300,
        seed: int = 0,
        progress: Callable[[int, float], None] = lambda step, reward: None,
    ) -> TrainingReport:
        """Adapts the summary's pointer network to this archive, and keeps the result if it does better.

        `queries` come from the archive's own key words and concepts unless given; a mapping gives each its options.
        After an interruption, the same call goes on where it stopped.
        """
        from storyreel.summarising import Summariser, suggest_queries
        from storyreel.summarizer.adapting import Training

        check_count("steps", steps, 1, limits.TRAINING_STEPS)
        check_count("seed", seed, 0, 2**31 - 1)
        check_choice("form", form, Form)
        with self._answering({}) as answerer:
            asked = (
                queries
                if isinstance(queries, Mapping)
                else dict.fromkeys(queries or suggest_queries(answerer), SummaryOptions())
            )
        examples = {}
        for text, options in asked.items():
            with self._answering(options, SummaryOptions) as answerer:
                # Dozens of queries that nobody typed must not go to the web because of a setting.
                examples[text] = Summariser(answerer, self.settings, {"web_images": False, **options}).example(
                    answerer.search(text)
                )
        with writer_lock(self.path / "policies"):
            return Training(self.path, examples, form, steps, seed).run(progress)

    def topics(self, *, size: int = 5) -> list[Topic]:
        """What the archive is about, as BiLDA finds it: each topic's `size` likeliest words and visual concepts."""
        from storyreel.linker.topics import list_topics

        check_count("size", size, 1, limits.RESULTS)
        with reading(self._open()) as reader:
            return list_topics(reader, size)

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
                    under = reader.file_states(spellings(path))
                    copies = [] if under else reader.files_of(find_file(reader, path, by_name=False).video_id or "")
                    removed.update(under, (file.path for file in copies))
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
    def _answering(self, options: Any, known: Any = FilterOptions) -> Iterator["Answerer"]:
        from storyreel.answering import Answerer

        if unknown := options.keys() - known.__optional_keys__:
            raise UsageError(
                f"there is no option {min(unknown)!r} here; there are {', '.join(sorted(known.__optional_keys__))}"
            )
        filters = Filters.parse(options)
        with reading(self._open()) as reader:
            yield Answerer(reader, self._models, filters, options.get("videos"))

    def _approach(self, options: LinkOptions) -> "Approach":
        from storyreel.linker.links import Approach

        diversity = options.get("diversity")
        return Approach(
            options.get("method", "default"),
            options.get("direction", "picture-speech"),
            self.settings.diversity if diversity is None else diversity,
            word2vec=self.settings.bidnn_inputs == "word2vec",
        )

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


def _check_page(limit: int, offset: int) -> None:
    check_count("limit", limit, 1, limits.RESULTS)
    check_count("offset", offset, 0, limits.RESULTS - limit)
