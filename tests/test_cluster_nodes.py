"""An archive on a cluster of three nodes, which loses them one by one."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from inside import workspace_of
from media import clip
from nodes import cluster_of_nodes, wait_until_green
from planted import like_real, plant

from storyreel import Archive, ClusterError
from storyreel.store.backends.elasticsearch import cluster, connection

TEMPLATE = {"index_patterns": ["storyreel-*-vectors-*"], "template": {"settings": {"number_of_shards": 3}}}
QUERIES = "a storm", '"harbour 3"'


@pytest.fixture
def nodes(needs):
    home = needs(os.environ.get("TEST_ELASTICSEARCH_HOME"), "Elasticsearch (see .ci/servers)")
    with cluster_of_nodes(home, 3) as started:
        yield started


def test_a_node_dies_during_questions_and_indexing(nodes, small_models, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "FOLLOW_SECONDS", 0.2)
    server = httpx.Client(base_url=nodes["node0"].url, trust_env=False, timeout=60)
    server.put("/_index_template/storyreel", json=TEMPLATE).raise_for_status()
    settings = {"elasticsearch": ",".join(node.url for node in nodes.values()), "elasticsearch_vectors": True}
    archive, plain = Archive(tmp_path / "a", **small_models, **settings), Archive(tmp_path / "a", **small_models)
    random = np.random.default_rng(0)
    for number in range(6):
        words = [f"harbour {number}"] * 50
        plant(plain, f"/old/{number}.mp4", like_real(random, 50), random.normal(size=(50, 384)), words)

    def answers(of, **filters):
        return [of.search(query, **filters) for query in QUERIES]

    def pictures(of):
        """Among the old videos. The weights of words change as others are added, and these scores do not."""
        return of.search("a storm", folder="/old", tracks=["pictures"])

    expected, done, failures = pictures(plain), threading.Event(), []
    assert pictures(archive) == expected
    wait_until_green(nodes["node0"], 3)
    shards = server.get("/_cat/shards/*-vectors-keyframes-*?format=json").json()
    assert len(shards) == 6 and {shard["node"] for shard in shards} == nodes.keys()
    master = nodes.pop(server.get("/_cat/master?format=json").json()[0]["node"])

    def ask_until_done():
        answered = 0
        while not done.is_set():
            try:
                assert pictures(archive) == expected
                answered += master.process.poll() is not None
            except ClusterError as error:
                failures.append(error)
        return answered

    def kill(progress):
        if progress.done_files == 4:
            master.kill()

    new = [clip(videos / f"{seed}.mp4", seed, (0, 1, f"a storm in harbour {seed}")) for seed in range(12)]
    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(ask_until_done) for _ in range(2)]
        try:
            report = archive.index(new, progress=kill)
        finally:
            done.set()
    assert all(asker.result() for asker in askers), failures
    assert [file.status for file in report] == ["done"] * 12
    assert answers(archive) == answers(plain) and archive.check() == []

    # With two of three gone, some shards have no copy left.
    nodes.popitem()[1].kill()
    monkeypatch.setattr(connection, "PAUSES_SECONDS", ())
    (survivor,) = nodes.values()
    (index, _) = sorted(httpx.get(f"{survivor.url}/*-vectors-*/_mapping?local=true", trust_env=False).json())
    with pytest.raises(ClusterError):
        workspace_of(archive).cluster.mirror.connection.count(index, {"match_all": {}})
