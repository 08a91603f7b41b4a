"""Keyword search and filters, run on the cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from storyreel.core.errors import UsageError
from storyreel.core.filters import Filters
from storyreel.core.records import Integers, Passage
from storyreel.core.wording import Term
from storyreel.store.backends.elasticsearch.connection import Json, RefusedError
from storyreel.store.backends.elasticsearch.documents import facet_term, term
from storyreel.store.backends.elasticsearch.mirror import Mirror
from storyreel.store.backends.elasticsearch.raw_filters import check_fields
from storyreel.store.backends.sqlite.keywords import PASSAGE_BITS, PHRASE_WORDS
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key, Weights, whole_weight

TERMS_VALUES = 65_536
# A query may have 1,024 clauses at the least, and OpenSearch at the most 65,535 buckets.
CLAUSES, BUCKETS = 400, 10_000


class WhileBehind:
    """The archive's own index gives the same answers, but cannot run a raw filter. That waits for the indexer."""

    def __init__(self, reader: Reader, mirror: Mirror, on_cluster: ClusterTextIndex) -> None:
        self._reader, self._mirror, self._on_cluster = reader, mirror, on_cluster

    def passing(self, filters: Filters) -> Integers:
        if not filters.dsl:
            return self._reader.own_text_index.passing(filters)
        self._mirror.wait_for(self._reader)
        return self._on_cluster.passing(filters)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader.own_text_index, name)


class ClusterTextIndex:
    """The cluster may be a commit ahead of the reader, so whatever it finds is checked against the reader's state."""

    def __init__(self, mirror: Mirror, reader: Reader) -> None:
        self._connection, self._names, self._reader = mirror.connection, mirror.names, reader

    def passing(self, filters: Filters) -> Integers:
        self._reader.facets.check_names(filters)
        check_fields(filters.dsl or {})
        query = {"bool": {"filter": filter_clauses(filters)}}
        try:
            keys = [hit["sort"][0] for hit in self._connection.hits(self._names["videos"], query, ["key"])]
        except RefusedError as error:
            if error.status == 400 and filters.dsl:
                raise UsageError(f"the dsl filter is not valid: {error}") from error
            raise
        return np.intersect1d(np.array(keys, np.int64) >> PASSAGE_BITS, self._reader.live_numbers())

    def with_any(self, terms: Weights, videos: Integers | None, limit: int) -> list[Key]:
        return self._search({"should": scored(terms), "minimum_should_match": 1}, [], videos, limit) if terms else []

    def with_phrase(self, stems: Term, terms: Weights, videos: Integers | None, limit: int = -1) -> list[Key]:
        either = {"bool": {"should": [holding(stems[:PHRASE_WORDS], field) for field in ("stems", "bridge")]}}
        return self._search({"should": scored(terms)}, [either], videos, limit)

    def mentions(self, terms: Sequence[Term], videos: Integers) -> Integers:
        counts = np.zeros((len(terms), len(videos)), np.int64)
        step = max(BUCKETS // min(max(len(terms), 1), CLAUSES), 1)
        for start in range(0, len(videos), step):
            some = videos[start : start + step]
            places = {video: place for place, video in enumerate(some.tolist(), start)}
            by_video = {"aggs": {"videos": {"terms": {"field": "video", "size": len(some)}}}}
            for row, bucket in enumerate(self._buckets(terms, among(some), by_video)):
                for each in bucket["videos"]["buckets"]:
                    counts[row, places[each["key"]]] = each["doc_count"]
        return counts

    def frequencies(self, terms: Sequence[Term]) -> list[int]:
        return [bucket["doc_count"] for bucket in self._buckets(terms, {"match_all": {}}, {})]

    def _buckets(self, terms: Sequence[Term], query: Json, within: Json) -> list[Json]:
        buckets = []
        for start in range(0, len(terms), CLAUSES):
            clauses = [holding(each) for each in terms[start : start + CLAUSES]]
            aggregation = {"filters": {"filters": clauses}, **within}
            body = {"size": 0, "query": query, "aggs": {"terms": aggregation}}
            answer = self._connection.search(self._names["passages"], body, "aggregations")
            buckets += answer["aggregations"]["terms"]["buckets"]
        return buckets

    def _search(self, scoring: Json, filters: list[Json], videos: Integers | None, limit: int) -> list[Key]:
        filters = filters if videos is None else [*filters, among(videos)]
        query = {"bool": {**scoring, "filter": filters}}
        hits = self._connection.hits(self._names["passages"], query, ["_score", "key"], limit)
        keys = [divmod(hit["sort"][-1], 1 << PASSAGE_BITS) for hit in hits]
        alive = np.isin([video for video, _ in keys], self._reader.live_numbers())
        known = self._reader.parts_at(Passage, keys)
        return [key for key, is_alive in zip(keys, alive.tolist(), strict=True) if is_alive and key in known]


def scored(terms: Weights) -> list[Json]:
    heaviest = sorted(terms, key=lambda each: -terms[each])[:CLAUSES]
    return [{"constant_score": {"filter": holding(each), "boost": whole_weight(terms[each])}} for each in heaviest]


def holding(stems: Term, field: str = "stems") -> Json:
    return {"match_phrase": {field: " ".join(stems)}}


def any_of(field: str, values: Sequence[Any]) -> Json:
    """With no values it matches nothing."""
    starts = range(0, max(len(values), 1), TERMS_VALUES)
    return {"bool": {"should": [{"terms": {field: values[start : start + TERMS_VALUES]}} for start in starts]}}


def among(videos: Integers) -> Json:
    return any_of("video", videos.tolist())


def filter_clauses(filters: Filters) -> list[Json]:
    clauses = [any_of("facets", [facet_term(name, value) for value in values]) for name, values in filters.facets]
    if filters.folders is not None:
        folders = [term(folder) for folder in filters.roots]
        clauses.append({"bool": {"should": [any_of("folders", folders), any_of("paths", folders)]}})
    ranges = (
        ("date_end", "gte", filters.first_day),
        ("date", "lte", filters.last_day),
        ("duration", "gte", filters.min_duration),
        ("duration", "lte", filters.max_duration),
    )
    clauses += [{"range": {field: {test: bound}}} for field, test, bound in ranges if bound is not None]
    return [*clauses, filters.dsl] if filters.dsl else clauses
