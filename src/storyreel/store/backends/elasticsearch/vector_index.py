"""Vector search on the cluster. It finds the candidates, and the archive's own vectors give their scores."""

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.store.backends.elasticsearch.connection import Connection, Json
from storyreel.store.backends.elasticsearch.text_index import among, any_of
from storyreel.store.backends.elasticsearch.vector_documents import as_numbers
from storyreel.store.backends.elasticsearch.vector_mirror import Held
from storyreel.store.backends.sqlite.keywords import PASSAGE_BITS
from storyreel.store.backends.sqlite.stored_vectors import StoredVectors
from storyreel.store.reader import Reader
from storyreel.store.shelves import StoredShelf
from storyreel.store.vector_index import Hits, exact_scores

# How many neighbours each shard looks at: for each result, at the least, and the most that a cluster allows.
CANDIDATES, LEAST_CANDIDATES, MOST_CANDIDATES = 4, 1000, 10_000


class ClusterVectors(StoredVectors):
    """Videos that have yet to reach the index are scanned here, so an answer is whole even while it is behind."""

    def __init__(self, reader: Reader, shelf: StoredShelf, connection: Connection, index: Held) -> None:
        super().__init__(reader, shelf)
        self._connection, self._index = connection, index
        self._unsent = np.array(index.unsent(reader, shelf), np.int64)

    def search(self, query: Floats, k: int, videos: Integers | None = None) -> Hits:
        query = query.astype(np.float32)
        owners, numbers = np.divmod(np.array(self._nearest(query, k, videos), np.int64), 1 << PASSAGE_BITS)
        is_known = numbers < self.counts(owners)  # The cluster may be a commit ahead of the reader.
        owners, numbers = owners[is_known], numbers[is_known]
        found = Hits(owners, numbers, exact_scores(self.rows(owners, numbers), query))
        unsent = self._unsent if videos is None else np.intersect1d(self._unsent, videos)
        return Hits.joined(found, super().search(query, k, unsent)).best(k)

    def _nearest(self, query: Floats, k: int, videos: Integers | None) -> list[int]:
        """Past the most that one request may find, the next leaves out what has been found."""
        keys: list[int] = []
        while size := min(k - len(keys), MOST_CANDIDATES):
            candidates = min(max(CANDIDATES * size, LEAST_CANDIDATES), MOST_CANDIDATES)
            body = self._index.dialect.nearest(as_numbers(query), size, candidates, self._only(videos, keys))
            body |= {"size": size, "stored_fields": "_none_", "docvalue_fields": ["key"]}
            hits = self._connection.search(self._index.name, body, "hits.hits.fields").get("hits", {}).get("hits", [])
            keys += [hit["fields"]["key"][0] for hit in hits]
            if len(hits) < size:
                break
        return keys

    def _only(self, videos: Integers | None, found: list[int]) -> Json:
        barred = [among(self._unsent)] if len(self._unsent) else []
        if found:
            barred.append(any_of("key", found))
        if videos is None and not barred:
            return {}
        return {"filter": {"bool": {"filter": [] if videos is None else [among(videos)], "must_not": barred}}}
