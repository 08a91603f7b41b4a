"""Requests to a cluster. The official client refuses OpenSearch, so this uses only its transport."""

import json
import re
import ssl
import time
from collections.abc import Iterable, Iterator
from typing import Any

from elastic_transport import NodeConfig, Transport, TransportError
from elastic_transport.client_utils import basic_auth_to_header, url_to_node_config

from storyreel.core.errors import ClusterError, UsageError
from storyreel.core.settings import Settings

Json = dict[str, Any]
Action = tuple[Json, Json | None]
"""A bulk request's header line, and its document unless it deletes."""

BUSY = (429, 502, 503, 504)
PAUSES_SECONDS = (0.05, 0.2, 0.5, 1, 2, 4)
PAGE_HITS = 10_000
BULK_BYTES = 5 * 2**20
INDEX_SETTINGS = {"auto_expand_replicas": "0-1", "query.parse.allow_unmapped_fields": False}


class RefusedError(ClusterError):
    """The cluster answered, with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    """Safe to use from many threads. `address` lists the nodes, and has no credentials in it."""

    def __init__(self, settings: Settings) -> None:
        urls = re.split(r",\s*(?=https?://)", settings.elasticsearch.get_secret_value().strip())
        nodes = {address_of(node): node for node in map(node_at, urls)}
        self.address = ",".join(nodes)
        headers = {name: value for node in nodes.values() for name, value in node.headers.items()}
        if key := settings.elasticsearch_api_key.get_secret_value().strip():
            if not key.isascii() or not key.isprintable():
                raise UsageError("setting elasticsearch_api_key: give the key in its encoded form, on one line")
            headers["authorization"] = f"ApiKey {key}"
        elif user := settings.elasticsearch_user:
            headers["authorization"] = basic_auth_to_header((user, settings.elasticsearch_password.get_secret_value()))
        configs = [
            node.replace(
                headers=headers,
                request_timeout=settings.elasticsearch_timeout,
                path_prefix=node.path_prefix.rstrip("/"),
                ssl_context=trusting(settings) if node.scheme == "https" else None,
            )
            for node in nodes.values()
        ]
        # A node that does not answer is passed over for a while, and the request goes to the next.
        self._transport = Transport(configs, max_retries=len(configs), retry_on_status=(), meta_header=False)

    def request(self, method: str, target: str, body: Json | bytes | None = None) -> Json:
        """Waits and asks again while the cluster is busy."""
        kind = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        for pause in (*PAUSES_SECONDS, 0):
            try:
                meta, answer = self._transport.perform_request(
                    method, target, body=body, headers={"content-type": kind, "accept": "application/json"}
                )
            except TransportError as error:
                cause = str(error.errors[0] if error.errors else error.message)[:300]
                hint = "; if its CA is private, set elasticsearch_ca" if "CERTIFICATE_VERIFY_FAILED" in cause else ""
                raise ClusterError(f"the cluster at {self.address} cannot be reached: {cause}{hint}") from None
            if meta.status not in BUSY:
                break
            time.sleep(pause)
        if meta.status >= 300 or not isinstance(answer, dict):
            raise self._refusal(meta.status, answer)
        return answer

    def search(self, index: str, body: Json, wanted: str) -> Json:
        """`wanted` lists the parts of the answer to send. An answer from only some shards is an error."""
        # That flag does not cover every way to lose a shard, so the answer's own account is checked too.
        target = f"/{index}/_search?allow_partial_search_results=false&filter_path={wanted},_shards,timed_out"
        for pause in (*PAUSES_SECONDS, 0):
            answer = self.request("POST", target, {"track_total_hits": False, "_source": False, **body})
            if is_whole(answer):
                return answer
            time.sleep(pause)
        raise RefusedError(f"the cluster at {self.address} answered from only a part of {index}", 503)

    def count(self, index: str, query: Json) -> int:
        answer = self.search(index, {"query": query, "size": 0, "track_total_hits": True}, "hits.total")
        return answer["hits"]["total"]["value"]

    def refresh(self, indices: Iterable[str]) -> None:
        """Lets searches see what has been sent."""
        names = ",".join(indices)
        for pause in (*PAUSES_SECONDS, 0):
            if not self.request("POST", f"/{names}/_refresh")["_shards"]["failed"]:
                return
            time.sleep(pause)
        raise RefusedError(f"the cluster at {self.address} could not refresh {names}", 503)

    def make_index(self, name: str, mappings: Json, settings: Json) -> None:
        mappings = {"dynamic": "strict", **mappings}
        try:
            self.request("PUT", f"/{name}", {"settings": INDEX_SETTINGS | settings, "mappings": mappings})
        except RefusedError as error:
            if error.status != 400:
                raise
            # A managed service, such as Elastic's serverless one, keeps the usual settings to itself.
            self.request("PUT", f"/{name}", {"settings": settings, "mappings": mappings})

    def hits(
        self, index: str, query: Json, sort: list[Any], limit: int = -1, *, source: bool = False
    ) -> Iterator[Json]:
        """Each with its `sort` values, however many there are. The last sort field must be unique."""
        body: Json = {"query": query, "sort": sort, "_source": source}
        page = PAGE_HITS // 100 if source else PAGE_HITS
        while size := page if limit < 0 else min(limit, page):
            answer = self.search(index, {**body, "size": size}, "hits.hits.sort,hits.hits._source")
            yield from (hits := answer.get("hits", {}).get("hits", []))
            if len(hits) < size:
                return
            body["search_after"], limit = hits[-1]["sort"], limit - size

    def bulk(self, actions: Iterable[Action]) -> None:
        """Returns only once every action has been carried out."""
        entries, size = list[bytes](), 0
        for action in actions:
            entries.append("".join(f"{json.dumps(line)}\n" for line in action if line is not None).encode())
            if (size := size + len(entries[-1])) > BULK_BYTES:
                self._send(entries)
                entries, size = [], 0
        if entries:
            self._send(entries)

    def close(self) -> None:
        self._transport.close()

    def _send(self, entries: list[bytes]) -> None:
        """A bulk request answers 200 even if items fail. Those that met a busy shard go again."""
        for pause in (*PAUSES_SECONDS, 0):
            answer = self.request("POST", "/_bulk?filter_path=items.*.status,items.*.error", b"".join(entries))
            outcomes = (outcome for item in answer["items"] for outcome in item.values())
            failed = {entry: each for entry, each in zip(entries, outcomes, strict=True) if "error" in each}
            if not failed:
                return
            worst = min(failed.values(), key=lambda each: each["status"] in BUSY)
            if worst["status"] not in BUSY:
                break
            entries = list(failed)
            time.sleep(pause)
        raise self._refusal(worst["status"], worst)

    def _refusal(self, status: int, answer: Any) -> RefusedError:
        error = answer.get("error") if isinstance(answer, dict) else None
        if status == 401:
            cause = "the credentials are missing or wrong; set elasticsearch_api_key, or a user and password"
        elif isinstance(error, dict):
            root = (error.get("root_cause") or [error])[0]
            cause = f"{root.get('type')}: {root.get('reason')}"
        else:
            cause = str(error or "that is not an answer from Elasticsearch or OpenSearch")
        return RefusedError(f"the cluster at {self.address} answered {status}: {cause[:500]}", status)


def node_at(url: str) -> NodeConfig:
    try:
        node = url_to_node_config(url, True)
    except ValueError:  # Its message would repeat the URL, with any password.
        raise UsageError(
            "setting elasticsearch: give a URL such as https://host:9200, with any password percent-encoded"
        ) from None
    if node.scheme not in ("http", "https") or "@" in node.path_prefix:
        raise UsageError("setting elasticsearch: it must be http or https, with any password percent-encoded")
    return node


def address_of(node: NodeConfig) -> str:
    host = f"[{node.host}]" if ":" in node.host else node.host
    return f"{node.scheme}://{host}:{node.port}{node.path_prefix}"


def is_whole(answer: Json) -> bool:
    shards = answer["_shards"]
    return shards["successful"] == shards["total"] and not shards["failed"] and not answer["timed_out"]


def trusting(settings: Settings) -> ssl.SSLContext:
    """The system's authorities, or the one given. Verification cannot be switched off."""
    file = settings.elasticsearch_ca and settings.elasticsearch_ca.expanduser()
    try:
        context = ssl.create_default_context(cafile=file)
    except OSError as error:
        raise UsageError(f"setting elasticsearch_ca: {file} is not a readable PEM certificate: {error}") from error
    # This default refuses the CA that Elasticsearch makes for itself.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
