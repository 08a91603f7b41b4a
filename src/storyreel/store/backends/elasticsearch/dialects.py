"""Elasticsearch and OpenSearch spell a field of vectors, and a search of it, differently."""

from collections.abc import Callable
from typing import NamedTuple

from storyreel.store.backends.elasticsearch.connection import Json

# Text lies far from the pictures that it matches. So the graph is a dense one, and the vectors are not quantised.
GRAPH = {"m": 32, "ef_construction": 200}


class Dialect(NamedTuple):
    """`field` takes the width. `nearest` takes the vector, how many to find, how many to look at, and filters."""

    field_type: str
    settings: Json
    field: Callable[[int], Json]
    nearest: Callable[[list[float], int, int, Json], Json]


def dense_vector(width: int) -> Json:
    return {"dims": width, "index": True, "similarity": "max_inner_product", "index_options": {"type": "hnsw", **GRAPH}}


def nearest_dense_vectors(vector: list[float], k: int, candidates: int, only: Json) -> Json:
    return {"knn": {"field": "vector", "query_vector": vector, "k": k, "num_candidates": candidates, **only}}


def knn_vector(width: int) -> Json:
    """Lucene's is the engine that needs no native library."""
    method = {"name": "hnsw", "engine": "lucene", "space_type": "innerproduct", "parameters": GRAPH}
    return {"dimension": width, "method": method}


def nearest_knn_vectors(vector: list[float], k: int, candidates: int, only: Json) -> Json:
    return {"query": {"knn": {"vector": {"vector": vector, "k": candidates, **only}}}}


ELASTICSEARCH = Dialect("dense_vector", {}, dense_vector, nearest_dense_vectors)
OPENSEARCH = Dialect("knn_vector", {"knn": True}, knn_vector, nearest_knn_vectors)
DIALECTS = {each.field_type: each for each in (ELASTICSEARCH, OPENSEARCH)}
