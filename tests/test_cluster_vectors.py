"""Vectors on real Elasticsearch and OpenSearch servers, against brute force and against FAISS."""

import json
import shutil

import numpy as np
import pytest
from clusters import CLUSTERS, client, documents, proxy
from inside import folder_of, workspace_of
from media import clip, srt
from planted import brute_force, like_real, plant

from storyreel import Archive, ClusterError, UsageError
from storyreel.core.vectors import unit
from storyreel.store.backends.elasticsearch import connection, vector_index
from storyreel.store.writer import Writer


@pytest.fixture(params=CLUSTERS)
def cluster(request, cluster_settings):
    return cluster_settings(request.param) | {"elasticsearch_vectors": True}


@pytest.fixture
def elasticsearch(cluster_settings):
    return cluster_settings("elasticsearch8") | {"elasticsearch_vectors": True}


@pytest.fixture
def opened(tmp_path, small_models):
    archives = []
    yield lambda **settings: archives.append(Archive(tmp_path / "a", **small_models | settings)) or archives[-1]
    for archive in archives:
        archive.close()


@pytest.fixture
def planted(opened):
    """Three videos' vectors, by their numbers in the archive."""
    live = {number: like_real(np.random.default_rng(number), 40) for number in (1, 2, 3)}
    for number, rows in live.items():
        plant(opened(), f"/{number}.mp4", rows)
    return live


def nearest(archive, query, k, among=None):
    with workspace_of(archive).searching() as reader:
        hits = reader.vectors("keyframes").search(query, k, among)
    return list(zip(hits.videos.tolist(), hits.numbers.tolist(), strict=True))


def seen(archive):
    return archive.search("the sea", tracks=["pictures"])


def indices(archive):
    return sorted(workspace_of(archive).cluster.vectors.held())


def test_search_equals_brute_force_as_the_archive_changes(opened, cluster, monkeypatch):
    archive, random, live = opened(**cluster), np.random.default_rng(0), {}
    for step in range(12):
        number = min(step + 1, 8) if step < 10 else step - 5  # Some are analysed again, and get fewer rows or more.
        live[number] = like_real(random, random.integers(1, 120))
        plant(archive, f"/{number}.mp4", live[number])
        if step in (3, 6):
            Writer(folder_of(archive)).forget_files([f"/{number - 3}.mp4"])
            del live[number - 3]
        query, among = unit(random.normal(size=32)), random.choice(10, step // 2) if step % 2 else None
        assert nearest(archive, query, 20, among) == brute_force(live, query, 20, among)
    with workspace_of(archive).searching() as reader:
        rows = reader.vectors("keyframes").rows(np.array([8, 2, 8, 1, 99, 2]), np.array([0, 0, 0, 0, 0, 999]))
    np.testing.assert_allclose(rows, [live[8][0], live[2][0], live[8][0], *np.zeros((3, 32))], atol=1e-3)
    monkeypatch.setattr(vector_index, "MOST_CANDIDATES", 100)
    assert sum(map(len, live.values())) > 200
    assert set(nearest(archive, query, 1000)) == set(brute_force(live, query, 1000, None))
    assert workspace_of(archive).cluster.vectors.problems() == []


def test_answers_are_those_of_faiss(demo, films, cluster, monkeypatch):
    still = demo.search("a cat on the lawn")[0].thumbnail

    def answers(archive):
        queries = ("exploring space", 'the "strong coffee"', "🐕")
        return [archive.search(image=still, folder=films), *(archive.query(query, length=2) for query in queries)]

    expected = answers(demo)
    monkeypatch.delattr("storyreel.store.backends.faiss.vector_index.FaissIndex")
    with Archive(demo.path, **cluster) as archive:
        assert answers(archive) == expected


def test_a_user_can_search_the_documented_mapping(demo, cluster):
    with Archive(demo.path, **cluster) as archive, client(cluster) as server:
        best, vector = archive.search("a rocket", tracks=["pictures"])[0], archive.encode("a rocket")["keyframes"]
        prefix = workspace_of(archive).cluster.mirror.prefix
        body = {"knn": {"field": "vector", "query_vector": vector, "k": 1, "num_candidates": 500}}
        if "knn_vector" in server.get(f"/{prefix}-vectors-keyframes-*/_mapping").text:
            body = {"query": {"knn": {"vector": {"vector": vector, "k": 500}}}, "size": 1}
        found = server.post(f"/{prefix}-vectors-keyframes-*/_search", json=body).json()["hits"]["hits"][0]["_source"]
        assert found["video_id"] == best.video_id and found["start"] < best.end and best.start < found["end"]
        assert archive.encode(image=best.thumbnail).keys() == {"keyframes"}


def test_they_move_there_and_back_with_no_video(opened, cluster_settings, small_models, storyreel, videos):
    cluster, archive = cluster_settings("opensearch"), opened()
    archive.index([clip(videos / f"{seed}.mp4", seed, (0, 1, f"storm number {seed}")) for seed in range(3)])
    shutil.rmtree(videos)
    before, url = archive.search("storm"), cluster["elasticsearch"]
    cache = {"STORYREEL_CACHE_DIR": small_models["cache_dir"]}
    assert "with the vectors" in storyreel("migrate", url, "--vectors", "--archive", archive.path, **cache).stderr

    def is_on_cluster():
        with client(cluster) as server:
            there = server.get(f"/{prefix}-vectors-*/_mapping").json()
        assert opened().search("storm") == before and opened().check() == []
        assert bool(there) != any(archive.path.glob("derived/*.faiss"))
        return bool(there)

    prefix = workspace_of(opened()).cluster.mirror.prefix
    assert is_on_cluster()
    opened().migrate(url.replace("127.0.0.1", "localhost"))
    assert is_on_cluster()
    opened().migrate(url, vectors=False)
    assert not is_on_cluster() and opened().overview().store != "SQLite"
    opened().migrate(url, vectors=True)
    opened().migrate("sqlite")
    assert not is_on_cluster() and "vectors" not in (archive.path / "settings.toml").read_text()
    with pytest.raises(UsageError, match="only to a cluster"):
        opened().migrate("sqlite", vectors=True)


def test_an_upgrade_fills_a_new_index_and_deletes_the_old(opened, elasticsearch, other_siglip, videos):
    opened(**elasticsearch).index([clip(videos / f"{seed}.mp4", seed, (0, 1, f"film {seed}")) for seed in range(3)])
    archive = opened(**elasticsearch, picture_model=other_siglip)
    (old, passages), before, answers = indices(archive), seen(archive), []

    def ask(progress):
        if not progress.done_bytes:  # Nothing is being committed just now.
            answers.append(seen(opened(**elasticsearch)))
            assert answers[-1] == seen(opened())

    archive.upgrade(progress=ask)
    assert indices(archive)[0] != old and indices(archive)[1:] == [passages] and archive.check() == []
    assert answers[0] == before != answers[-1] and seen(archive) == seen(opened())


def test_only_what_has_changed_is_sent_and_a_removal_leaves_nothing(opened, elasticsearch, videos):
    path, sent = clip(videos / "a.mp4", 1, (0, 1, "a storm closed the harbour"), seconds=3), []
    with proxy(elasticsearch["elasticsearch"]) as state:
        archive = opened(**elasticsearch | {"elasticsearch": state.url})
        archive.index([path, clip(videos / "b.mp4", 2)])
        state.meddle = lambda method, target, body, forward: sent.append(body * ("_bulk" in target)) or forward(body)
        path.with_suffix(".srt").write_text(srt((2, 3, "a storm closed the harbour")))
        archive.index([videos])
        keyframes, passages = indices(archive)
        assert keyframes.encode() not in b"".join(sent)
        assert [each["start"] for each in documents(elasticsearch, passages) if "storm" in each["text"]] == [2]
        (gone,) = {each["video_id"] for each in documents(elasticsearch, passages) if "storm" in each["text"]}
        archive.remove(path)
        assert gone not in json.dumps([documents(elasticsearch, name) for name in (keyframes, passages)])


def test_a_user_who_may_only_read_gets_whole_answers_from_an_index_that_is_behind(opened, planted, cluster_settings):
    cluster, query = cluster_settings("elasticsearch9") | {"elasticsearch_vectors": True}, planted[2][5]
    assert nearest(opened(**cluster), query, 1) == brute_force(planted, query, 1, None)
    reader = opened(**cluster | {"elasticsearch": cluster["elasticsearch"].replace("elastic:", "reader:")})
    planted[4], planted[3] = (like_real(np.random.default_rng(seed), 30) for seed in (8, 9))
    for number in (4, 3):
        plant(opened(), f"/{number}.mp4", planted[number])
    Writer(folder_of(reader)).forget_files(["/2.mp4"])
    del planted[2]
    for among in (None, np.array([1, 2, 4])):
        assert nearest(reader, query, 30, among) == brute_force(planted, query, 30, among)
    assert len(documents(cluster, indices(reader)[0])) == 120


def test_check_finds_and_repairs_a_lost_document_and_a_stray_one(opened, planted, elasticsearch):
    archive = opened(**elasticsearch)
    archive.check(repair=True)
    name = indices(archive)[0]
    with client(elasticsearch) as server:
        for change in (
            lambda: server.delete(f"/{name}/_doc/{documents(elasticsearch, name)[0]['key']}"),
            lambda: server.put(f"/{name}/_doc/7", json={"key": 7, "video": 0}),
        ):
            assert change().is_success
            (problem,) = archive.check(repair=True)
            assert problem.repaired and problem.cause.startswith(name) and problem.cause.endswith("documents: 1")


def test_an_answer_from_some_shards_is_never_used(opened, planted, elasticsearch, monkeypatch):
    monkeypatch.setattr(connection, "PAUSES_SECONDS", (0.01,) * 3)
    query, faults = planted[1][0], []

    def lose_a_shard(method, target, body, forward):
        status, answer = forward(body)
        if b'"knn"' in body and faults:
            return status, answer | {"hits": {}} | faults.pop()
        return status, answer

    with proxy(elasticsearch["elasticsearch"]) as state:
        archive, state.meddle = opened(**elasticsearch | {"elasticsearch": state.url}), lose_a_shard
        faults += [{"timed_out": True}, {"_shards": {"total": 2, "successful": 1, "failed": 0}}]
        assert nearest(archive, query, 9) == brute_force(planted, query, 9, None) and not faults
        faults += [{"_shards": {"total": 2, "successful": 2, "failed": 1}}] * 4
        with pytest.raises(ClusterError, match="answered from only a part"):
            nearest(archive, query, 9)
