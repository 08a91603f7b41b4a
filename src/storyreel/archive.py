"""The one entry object. Each method checks its arguments and calls a workflow, which is imported when it is needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from storyreel.core import limits
from storyreel.core.arguments import check_choice, check_count
from storyreel.core.declarations import checked
from storyreel.core.errors import NotFoundError, UsageError
from storyreel.core.filters import FilterOptions
from storyreel.core.options import (
    EnrichOptions,
    Exportable,
    LinkOptions,
    QueryOptions,
    ScopeOptions,
    Still,
    SummaryOptions,
    Time,
)
from storyreel.core.paths import PathLike, canonical
from storyreel.core.records import (
    Answer,
    Cut,
    Enrichment,
    Facets,
    FileReport,
    Form,
    IndexReport,
    Link,
    LinksTo,
    Listed,
    Moment,
    Overview,
    Problem,
    Progress,
    SegmentLinks,
    Source,
    Status,
    Summary,
    Topic,
    TrainingReport,
    UpgradeReport,
    Video,
    match_notices,
)
from storyreel.core.settings import DEFAULT_ARCHIVE, Settings
from storyreel.indexer.orders import Orders
from storyreel.store.sources import cuts_of, source_of
from storyreel.tracks import TRACKS, tracks_named
from storyreel.workflows.workspace import Workspace

if TYPE_CHECKING:
    from storyreel.linker.links import Approach
    from storyreel.workflows.ask import Answerer
    from storyreel.workflows.bins import Bins


class Archive:
    """An archive folder, which the first `index` creates. Any number of threads and processes may read it.

    Keyword arguments are settings, such as `elasticsearch=URL`. `search`, `summarize`, `links` and `query` all take the
    filters that `FilterOptions` lists.
    """

    def __init__(self, path: PathLike = DEFAULT_ARCHIVE, **settings: Any) -> None:
        self.path = Path(os.path.realpath(os.path.expanduser(path)))
        self._workspace = Workspace(self.path, settings)

    @property
    def settings(self) -> Settings:
        return self._workspace.settings

    @property
    def bins(self) -> Bins:
        """Named, ordered lists of moments with notes, which the archive keeps."""
        from storyreel.workflows.bins import Bins

        return Bins(self._workspace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    def index(
        self,
        paths: PathLike | Iterable[PathLike] = (),
        *,
        speech: bool = True,
        screen: bool = True,
        catalog: PathLike | None = None,
        retry: bool = False,
        restore: bool = False,
        ray: str | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> IndexReport:
        """Brings the archive up to date with these files and folders. A bad file is reported, and the rest go on.

        `speech=False` skips recognition and `screen=False` the text in the picture, which a later run makes up for.
        `retry` reads failed and partial files again even if they have not changed; with no paths it reads only those.
        `progress` is called from any thread.
        A removed video comes back if its file is named, or with `restore`.
        With `ray`, the address of a Ray cluster, the analysis is done there.
        """
        from storyreel.workflows.index import index

        tracks = tracks_named(name for name in TRACKS if {"speech": speech, "screen": screen}.get(name, True))
        orders, roots = Orders(tracks, retry=retry, restore=restore, ray=ray), list(map(canonical, _as_list(paths)))
        return index(self._workspace, roots, Path(catalog) if catalog else None, orders, progress)

    def upgrade(
        self,
        videos: PathLike | Iterable[PathLike] | None = None,
        tracks: str | Iterable[str] | None = None,
        *,
        dry_run: bool = False,
        redo: bool = False,
        ray: str | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> UpgradeReport:
        """Brings these tracks of these videos, or all, up to the models that the settings name, or else the defaults.

        Questions are answered meanwhile, and after an interruption the same call goes on. `dry_run` only lists the
        steps. `redo` reads the videos again even for tracks that are up to date.
        """
        from storyreel.workflows.upgrade import Upgrade

        chosen = tracks_named([tracks] if isinstance(tracks, str) else tracks)
        orders = Orders(chosen, renew="all" if redo else "outdated", ray=ray)
        upgrade = Upgrade(self._workspace, orders, None if videos is None else _as_list(videos), progress)
        return upgrade.dry_run() if dry_run else upgrade.run()

    def search(
        self,
        text: str = "",
        *,
        image: Still | None = None,
        limit: int = 10,
        offset: int = 0,
        **options: Unpack[ScopeOptions],
    ) -> list[Moment]:
        """The moments that best match the text, the still, or both. A "quoted phrase" must occur word for word."""
        _check_page(limit, offset)
        with self._answering(options, ScopeOptions) as answerer:
            return answerer.moments(answerer.search(text, image), limit, offset)

    def browse(self, *, limit: int = 10, offset: int = 0, **filters: Unpack[FilterOptions]) -> list[Moment]:
        """The videos that pass the filters, newest first, each as one moment with no words."""
        from storyreel.workflows.browse import browse

        _check_page(limit, offset)
        with self._answering(filters) as answerer:
            return browse(answerer, limit, offset)

    def facets(self, containing: str = "", *, limit: int = 10, **filters: Unpack[FilterOptions]) -> Facets:
        """The commonest folders, years, tags, languages and field values among the videos that pass, with counts."""
        from storyreel.workflows.browse import facets

        _check_page(limit, 0)
        with self._answering(filters) as answerer:
            return facets(answerer, containing, limit)

    def filter_notices(self, **filters: Unpack[FilterOptions]) -> list[str]:
        """What to tell a user about these filters: that a folder holds no indexed video, or that no video passes."""
        with self._answering(filters) as answerer:
            return answerer.filter_notices()

    def summarize(self, text: str = "", **options: Unpack[SummaryOptions]) -> Summary:
        """Moments from across the archive that tell the story, in playing order; fewer than asked if few match.

        With no text, it is a summary of `videos`, or of the videos that pass the filters.
        """
        from storyreel.workflows.summarize import Summariser

        with self._answering(options, SummaryOptions) as answerer:
            search = answerer.search(text) if text.strip() or answerer.videos is None else None
            summary = Summariser(answerer, self.settings, options).summary(search)[0]
            return replace(summary, notices=answerer.filter_notices() + summary.notices)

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
        image: Still | None = None,
        limit: int = 10,
        links: int = 3,
        **options: Unpack[SummaryOptions],
    ) -> Answer:
        """`limit` matching moments, a summary, and `links` links from each of its moments."""
        from storyreel.workflows.summarize import Summariser

        checked(QueryOptions, {"limit": limit, "links": links})
        with self._answering(options, SummaryOptions) as answerer:
            search = answerer.search(text, image)
            moments = answerer.moments(search, limit)
            summary, spans = Summariser(answerer, self.settings, options).summary(search)
            onward = answerer.links_from(spans, links, self._approach({}))
            notices = answerer.filter_notices() + match_notices(moments)
        return Answer(search.query.text, moments, summary, onward, notices)

    def enrich(
        self,
        text: str,
        hits: Sequence[Sequence[str]],
        *,
        moments: int = 3,
        links: int = 3,
        links_to: LinksTo | None = None,
        **options: Unpack[SummaryOptions],
    ) -> Enrichment:
        """For another search's hits: the best `moments` of each, a summary across them all, and its links.

        A hit lists the names of its videos: your own ids, or paths, file names or video ids. See `storyreel.plugin`.
        Links stay among the hits' videos, or within the filters if there are any. `links_to` may be "hits" to keep
        them among the hits all the same, or "archive" to let them lead to any video that the filters allow.
        """
        from storyreel.workflows.enrich import enrich

        check_count("the number of hits", len(hits), 0, limits.HITS)
        checked(EnrichOptions, {"moments": moments, "links": links, "links_to": links_to})
        with self._answering(options, SummaryOptions) as answerer:
            return enrich(answerer, self.settings, options, text, hits, moments=moments, links=links, links_to=links_to)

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
        from storyreel.workflows.train import train

        check_count("steps", steps, 1, limits.TRAINING_STEPS)
        check_count("seed", seed, 0, 2**31 - 1)
        check_choice("form", form, Form)
        return train(self._workspace, queries, form, steps, seed, progress)

    def topics(self, *, size: int = 5) -> list[Topic]:
        """What the archive is about, as BiLDA finds it: each topic's `size` likeliest words and visual concepts."""
        from storyreel.linker.topics import list_topics

        check_count("size", size, 1, limits.RESULTS)
        with self._workspace.reading() as reader:
            return list_topics(reader, size)

    def video(self, video: PathLike) -> Video:
        """All that is known of one file, given by its path or by its video's id."""
        from storyreel.workflows.show import show_video

        return show_video(self._workspace, video)

    def status(self) -> list[FileReport]:
        """Every file's state and its cause, as of the last run that looked at it."""
        from storyreel.workflows.show import file_reports

        return file_reports(self._workspace)

    def files(self, status: Status | None = None, *, limit: int = 100, offset: int = 0) -> list[Listed]:
        """A page of the files, those in trouble first."""
        with self._workspace.reading() as reader:
            return reader.files.page(status, limit, offset)

    def overview(self) -> Overview:
        """How much the archive holds, where its metadata is, and what runs where. A cluster is asked if it is there."""
        from storyreel.workflows.show import overview

        return overview(self._workspace)

    def correct(self, video: PathLike, subtitles: PathLike | None) -> Video:
        """Replaces a video's transcript with a subtitle file's, or takes that back for None. The video may be offline.

        The archive keeps the lines, and they outrank subtitles and recognition through any rescan, move or upgrade.
        """
        from storyreel.workflows.correct import correct

        correct(self._workspace, video, None if subtitles is None else Path(subtitles).expanduser())
        return self.video(video)

    def remove(self, paths: PathLike | Iterable[PathLike]) -> list[str]:
        """Takes files, folders of them, or ids out of the archive, and returns the paths. The videos are not touched.

        A video goes, with its vectors, words and thumbnails, when its last copy does; an id names every copy.
        Scans leave it out from then on, under any name.
        """
        from storyreel.workflows.remove import remove

        return remove(self._workspace, _as_list(paths))

    def check(self, *, repair: bool = False) -> list[Problem]:
        """Compares everything derived with what it is derived from. `repair` rebuilds it, and needs no video."""
        from storyreel.workflows.upkeep import check

        return check(self._workspace, repair=repair)

    def migrate(self, to: str, *, vectors: bool | None = None) -> None:
        """Moves metadata and keyword search to the cluster at this URL, or back to "sqlite". Nothing is analysed.

        `vectors` says whether the cluster searches them too, in place of FAISS; by default that stays as it is. The
        archive's settings file notes the choice, without any secret. Leaving a cluster deletes our indices there.
        """
        from storyreel.workflows.upkeep import move

        self._workspace = move(self._workspace, to, vectors)

    def encode(self, text: str = "", image: Still | None = None) -> dict[str, list[float]]:
        """A query's vectors, by the name of those that each compares with, for your own searches of a cluster."""
        with self._looking_up() as answerer:
            return answerer.vectors_for(text, image)

    def export(
        self,
        result: Exportable,
        path: PathLike,
        *,
        title: str = "",
        handles: float = 0,
        remap: tuple[str, str] | None = None,
        credit: bool = False,
        progress: Callable[[float, float], None] | None = None,
    ) -> None:
        """Writes a result, a bin or a list in the format that the extension names. With none, a folder of clips.

        `handles` adds seconds at both ends of each moment. `remap` replaces the start of the sources' paths.
        `credit` captions each clip of a video with its source and date. For a video, `progress` is given the seconds
        that are written and those in all; raising from it stops the export, and leaves no file.
        """
        from storyreel.workflows.export import export

        with self._looking_up() as answerer:
            export(answerer, result, Path(path).expanduser(), title, handles, remap, credit=credit, report=progress)

    def moment(self, video: PathLike, at: Time, *, time: float | None = None) -> Moment:
        """A (start, end) range, or the shot or sentence at a time, as a moment. `time` chooses its thumbnail."""
        with self._looking_up() as answerer:
            span = answerer.span_at((video, at))
            return answerer.moment(
                replace(span, time=time) if time is not None and span.start <= time < span.end else span
            )

    def quote(self, video: PathLike, words: str, *, near: float = 0) -> Moment:
        """The moment in which these words are spoken, and no more. If they recur, the one nearest to a time."""
        from storyreel.workflows.quoting import quotation

        with self._looking_up() as answerer:
            return quotation(answerer, video, words, near)

    def source(self, video_id: str) -> Source:
        """The file from which a video can be played."""
        with self._workspace.reading() as reader:
            return source_of(reader, video_id)

    def cuts(self, moments: Sequence[Moment], *, handles: float = 0, credit: bool = False) -> list[Cut]:
        """Each moment with its source file, its rights and its lines, for a program that does its own cutting."""
        with self._workspace.reading() as reader:
            return cuts_of(reader, list(moments), handles, credit=credit)

    def thumbnail(self, video_id: str, keyframe: int) -> Path:
        """The JPEG of a keyframe, by its number in `Video.keyframes`."""
        with self._workspace.reading() as reader:
            if not reader.files.of(video_id) or not (file := reader.folder.thumbnail(video_id, keyframe)).is_file():
                raise NotFoundError(f"the archive has no thumbnail {keyframe} of {video_id}")
            return file

    def frame(self, video: PathLike, time: float) -> bytes:
        """The picture at a time, as a JPEG of at most 1280×720, from the video itself."""
        from storyreel.media.frames import frame_at

        with self._looking_up() as answerer:
            place = answerer.anchor(video, time)
            source = source_of(answerer.reader, answerer.reader.facts(place.video).id)
        return frame_at(source, place.start)

    def warm_up(self) -> None:
        """Loads every model and index that a question can need, so that the first one is as quick as the rest."""
        from storyreel.workflows.ask import warm_up

        warm_up(self._workspace)
        for moment in self.query("a video").moments[:1]:
            self.links(moment.video_id, moment.time)

    def ping(self) -> None:
        """Raises unless the archive, and its cluster if it has one, can be read."""
        with self._workspace.reading():
            if cluster := self._workspace.cluster:
                cluster.mirror.marks()

    def _answering(self, options: Any, known: Any = FilterOptions) -> AbstractContextManager[Answerer]:
        from storyreel.workflows.ask import answering

        return answering(self._workspace, options, known)

    def _looking_up(self) -> AbstractContextManager[Answerer]:
        from storyreel.workflows.ask import looking_up

        return looking_up(self._workspace)

    def _approach(self, options: LinkOptions) -> Approach:
        from storyreel.workflows.ask import approach_for

        return approach_for(self.settings, options)


def _as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if "" in listed:  # An unset shell variable must not stand for the current folder.
        raise UsageError("a path is empty")
    return listed


def _check_page(limit: int, offset: int) -> None:
    check_count("limit", limit, 1, limits.RESULTS)
    check_count("offset", offset, 0, limits.RESULTS - limit)
