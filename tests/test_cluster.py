"""An archive on real Elasticsearch and OpenSearch servers."""

import base64
import json
import logging
import os
import secrets
import shutil
import traceback
from urllib.parse import urlsplit

import pytest
from clusters import CLUSTERS, client, documents, proxy
from inside import cluster_of
from media import clip

from storyreel import Archive, ClusterError, UsageError
from storyreel.store.backends.elasticsearch import connection, mirror


@pytest.fixture(params=CLUSTERS)
def cluster(request, cluster_settings):
    return cluster_settings(request.param)


@pytest.fixture
def any_cluster(cluster_settings):
    """For what storyreel decides by itself, from the marks that every server stores alike."""
    return cluster_settings("elasticsearch8")


@pytest.fixture(scope="module")
def library(tmp_path_factory, small_models):
    """An archive of three videos that has never met a cluster."""
    root = tmp_path_factory.mktemp("library")
    for seed, (name, words) in enumerate(
        {"a": "a storm closed the harbour", "b": "boats in a storm", "c": "calm"}.items()
    ):
        clip(root / "videos" / f"{name}.mp4", seed, (0, 1, words))
    catalog = root / "catalog.csv"
    catalog.write_text("file,id,title,date,desk\na.mp4,A-1,Gale,1987-10,Home\nb.mp4,B-2,Fleet,2001,World\n")
    with Archive(root / "archive", **small_models) as archive:
        archive.index([root / "videos"], catalog=catalog)
    return root


@pytest.fixture
def opened(library, tmp_path, small_models):
    """Opens this test's copy of the library's archive."""
    folder, archives = shutil.copytree(library / "archive", tmp_path / "copy"), []
    yield lambda path=folder, **settings: archives.append(Archive(path, **small_models, **settings)) or archives[-1]
    for archive in archives:
        archive.close()


@pytest.fixture
def trouble(cluster_settings, monkeypatch):
    monkeypatch.setattr(connection, "PAUSES_SECONDS", (0.01,) * 6)
    with proxy(cluster_settings("elasticsearch8")["elasticsearch"]) as state:
        yield state


def names(moments):
    return sorted({moment.path.stem for moment in moments})


def test_answers_are_those_of_the_embedded_store(demo, cluster):
    with Archive(demo.path, **cluster) as archive:
        for query in ("exploring space", 'the "strong coffee"', "a cat on the lawn"):
            assert archive.query(query, length=2) == demo.query(query, length=2)


def test_the_indices_hold_what_the_docs_say(opened, cluster, library):
    archive = opened(**cluster)
    assert names(archive.search('"storm"')) == ["a", "b"]
    index = cluster_of(archive).names
    video = next(each for each in documents(cluster, index["videos"]) if each["id"] == "A-1")
    assert (video["title"], video["date"], video["date_end"]) == ("Gale", "1987-10-01", "1987-10-31")
    assert video["fields"] == {"desk": "Home"} and "desk=home" in video["facets"]
    assert video["paths"] == [str(library / "videos" / "a.mp4")] and video["video_id"] == archive.video("a.mp4").id
    (segment,) = (each for each in documents(cluster, index["segments"]) if each["id"] == "A-1")
    assert segment["transcript"] == video["transcript"] == "a storm closed the harbour"
    assert "harbour" in segment["key_words"] and len(segment["concepts"]) == 10


def test_raw_dsl_restricts_search_summary_and_links(opened, cluster):
    archive, dsl = opened(**cluster), {"bool": {"must_not": {"match": {"title": "gale"}}}}
    answer = archive.query("storm", dsl=dsl)
    assert names([*answer.moments, *answer.summary.moments, *(link for each in answer.links for link in each)]) == [
        "b",
        "c",
    ]
    assert names(archive.links("c.mp4", 0, dsl='{"query": {"range": {"date": {"gte": "2000"}}}}')) == ["b"]
    assert names(archive.summarize(dsl={"term": {"facets": "desk=home"}}).moments) == ["a"]
    for wrong in ({"bool": {"must_not": {"term": {"titel": "gale"}}}}, {"trem": {}}, {}, "{", "[]"):
        with pytest.raises(UsageError, match="dsl filter"):
            archive.search("storm", dsl=wrong)
    with pytest.raises(UsageError, match="runs on a cluster"):
        opened().search("storm", dsl=dsl)


def test_changes_and_removals_reach_the_cluster_even_if_made_without_it(opened, cluster, videos):
    archive = opened(**cluster)
    path = clip(videos / "d.mp4", 9, (0, 0.4, "one two three. " * 4), (0.5, 1, "a storm again"))
    path.with_suffix(".info.json").write_text(json.dumps({"title": "First"}))
    assert archive.index([videos]).ok and len(documents(cluster, cluster_of(archive).names["videos"])) == 4
    archive.remove(archive.video("a.mp4").id)
    assert "harbour" not in str([documents(cluster, name) for name in cluster_of(archive).names.values()])
    clip(path, 9, (0, 1, "sunshine"))
    opened().index([videos])
    assert names(archive.search('"storm"')) == ["b"] and names(archive.search('"sunshine"')) == ["d"]
    assert archive.check() == []


def test_free_form_fields_never_reach_the_mapping(opened, cluster, library, tmp_path):
    archive, row = opened(**cluster), {f"field {n}.x": n for n in range(1500)}
    (tmp_path / "wide.jsonl").write_text(json.dumps({"file": "c.mp4", **row}))
    assert archive.index([library / "videos"], catalog=tmp_path / "wide.jsonl").ok
    assert names(archive.search("calm", fields={"field 1400.x": 1400})) == ["c"]
    with client(cluster) as server:
        assert "field 1" not in server.get(f"/{cluster_of(archive).prefix}-*/_mapping").text


def test_check_finds_and_repairs_drift(opened, cluster):
    archive = opened(**cluster)
    archive.search("storm")
    index = cluster_of(archive).names
    with client(cluster) as server:
        video, passage = documents(cluster, index["videos"])[0], documents(cluster, index["passages"])[0]
        server.put(f"/{index['videos']}/_doc/{video['key']}", json=video | {"title": "Tampered"}).raise_for_status()
        server.put(f"/{index['segments']}/_doc/x", json={"key": 5, "video": 999}).raise_for_status()
        server.delete(f"/{index['passages']}/_doc/{passage['key']}").raise_for_status()
        assert [problem.cause.split()[0] for problem in archive.check()] == list(index.values())
        assert [problem.repaired for problem in archive.check(repair=True)] == [True] * 3 and archive.check() == []
        server.delete(f"/{index['passages']}").raise_for_status()
    assert "has no index" in archive.check()[0].cause and names(archive.search('"storm"')) == ["a", "b"]


@pytest.mark.parametrize("through_alias", [False, True])
def test_an_index_that_we_did_not_make_is_never_touched(opened, cluster, through_alias):
    prefix = f"theirs-{secrets.token_hex(4)}"
    name = f"{prefix}-real" if through_alias else f"{prefix}-segments"
    with client(cluster) as server:
        server.put(f"/{name}", json={"aliases": {f"{prefix}-videos": {}} if through_alias else {}}).raise_for_status()
        server.put(f"/{name}/_doc/1?refresh=true", json={"key": 1}).raise_for_status()
        archive = opened(**cluster, elasticsearch_prefix=prefix)
        for call in (
            lambda: archive.search("storm"),
            lambda: archive.check(repair=True),
            lambda: archive.migrate("sqlite"),
        ):
            with pytest.raises(ClusterError, match=f"{name} .* is left alone"):
                call()
        assert list(server.get(f"/{prefix}-*").json()) == [name] and documents(cluster, name) == [{"key": 1}]


def test_archives_and_their_copies_stay_apart(opened, cluster, videos, tmp_path):
    one = opened(**cluster)
    other = opened(shutil.copytree(one.path, tmp_path / "other"), **cluster)
    other.index([clip(videos / "d.mp4", 9, (0, 1, "another storm"))])
    one.remove(one.video("a.mp4").id)
    assert (names(one.search('"storm"')), names(other.search('"storm"'))) == (["b"], ["a", "b", "d"])
    rival = opened(other.path, **cluster, elasticsearch_prefix=cluster_of(one).prefix)
    with pytest.raises(ClusterError, match="follow another copy"):
        rival.search("storm")


def move_to_another_drive(source, target):
    shutil.copytree(source, target)
    shutil.rmtree(source)


@pytest.mark.parametrize("move", [os.rename, move_to_another_drive])
def test_a_moved_folder_keeps_its_indices_and_a_copy_in_its_old_place_gets_others(opened, any_cluster, tmp_path, move):
    with opened(**any_cluster) as archive:
        archive.search("storm")
        first, indices = archive.path, cluster_of(archive).names
    move(first, tmp_path / "moved")
    moved = opened(tmp_path / "moved", **any_cluster)
    assert cluster_of(moved).names == indices and names(moved.search('"storm"')) == ["a", "b"]
    copy = opened(shutil.copytree(moved.path, first), **any_cluster)
    copy.remove(copy.video("b.mp4").id)
    moved.remove(moved.video("a.mp4").id)
    held = str([documents(any_cluster, name) for name in indices.values()])
    assert "harbour" not in held and "boats" in held and moved.check() == copy.check() == []
    assert cluster_of(opened(first, **any_cluster)).names == cluster_of(copy).names != indices


def test_a_backup_does_not_take_the_indices_of_an_original_that_was_renamed(opened, any_cluster, tmp_path):
    with opened(**any_cluster) as archive:
        archive.search("storm")
        first, indices = archive.path, cluster_of(archive).names
    backup = shutil.copytree(first, tmp_path / "backup")
    renamed = first.rename(tmp_path / "renamed")
    assert (
        cluster_of(opened(backup, **any_cluster)).names != indices == cluster_of(opened(renamed, **any_cluster)).names
    )


def test_a_copy_that_names_the_originals_indices_may_read_them_but_not_write(opened, any_cluster, tmp_path):
    named = {**any_cluster, "elasticsearch_prefix": f"storyreel-{secrets.token_hex(4)}"}
    original = opened(**named)
    original.search("storm")
    copy = opened(shutil.copytree(original.path, tmp_path / "other"), **named)
    assert names(copy.search('"storm"')) == ["a", "b"]
    for change in (lambda: copy.remove(copy.video("a.mp4").id), lambda: copy.check(repair=True)):
        with pytest.raises(ClusterError, match=f"follow another copy of this archive, {original.path}"):
            change()
    copy.migrate("sqlite")
    assert original.check() == [] and names(original.search('"storm"')) == ["a", "b"]


def test_moving_there_and_back_needs_no_video(opened, cluster_settings, small_models, storyreel, library):
    cluster, archive = cluster_settings("opensearch"), opened()
    arguments, cache = ("--archive", archive.path), {"STORYREEL_CACHE_DIR": small_models["cache_dir"]}
    assert "at http://127.0.0.1" in storyreel("migrate", cluster["elasticsearch"], *arguments, **cache).stderr
    moved = opened()
    assert len(documents(cluster, index := cluster_of(moved).names["videos"])) == 3
    moved.migrate(cluster["elasticsearch"].replace("127.0.0.1", "localhost"))
    found = storyreel("search", "storm", "--dsl", '{"term": {"id": "B-2"}}', "--json", *arguments, **cache)
    assert [each["title"] for each in json.loads(found.stdout)] == ["Fleet"] and moved.check() == []
    moved.migrate("sqlite")
    with client(cluster) as server:
        assert server.head(f"/{index}").status_code == 404
    assert opened().overview().store == "SQLite" and names(opened().search('"storm"')) == ["a", "b"]


def test_busy_answers_and_failed_items_are_sent_again(opened, trouble):
    calls = []

    def busy(method, path, body, forward):
        calls.append(path)
        if len(calls) % 3 == 1:
            return 429, {"error": "too many requests"}
        if "_bulk" not in path or len(lines := body.splitlines(keepends=True)) < 8:
            return forward(body)
        kept = len(lines) // 4 * 2
        items = forward(b"".join(lines[:kept]))[1]["items"]
        return 200, {"items": items + [{"index": {"status": 429, "error": {}}}] * ((len(lines) - kept) // 2)}

    trouble.meddle, archive = busy, opened(elasticsearch=trouble.url)
    assert names(archive.search('"storm"')) == ["a", "b"] and archive.check() == []
    assert sum("_bulk" in path for path in calls) > 2


def test_an_item_that_is_refused_is_an_error_and_is_sent_next_time(opened, trouble):
    healthy, archive = trouble.meddle, opened(elasticsearch=trouble.url)
    trouble.meddle = lambda method, path, body, forward: forward(
        body.replace(b'"duration"', b'"odd"', 1) if "_bulk" in path else body
    )
    with pytest.raises(ClusterError, match="400: strict_dynamic_mapping_exception"):
        archive.search("storm")
    trouble.meddle = healthy
    assert names(archive.search("storm", min_duration=0.5)) == ["a", "b", "c"]


@pytest.mark.parametrize("requests_left", [0, 3, 8])
def test_the_cluster_dies_during_indexing(opened, trouble, videos, requests_left):
    healthy, archive, left = trouble.meddle, opened(elasticsearch=trouble.url), iter(range(requests_left))
    archive.search("storm")
    trouble.meddle = lambda method, path, body, forward: None if next(left, None) is None else forward(body)
    report = archive.index([clip(videos / "d.mp4", 9, (0, 1, "another storm"))])
    assert [file.status for file in report] == ["done"] and not report.ok and "catches up" in report.cluster_fault
    for filters in ({}, {"date_from": "2000"}):
        with pytest.raises(ClusterError, match=f"the cluster at {trouble.url} cannot be reached"):
            archive.search("storm", **filters)
    trouble.meddle = healthy
    report = archive.index([videos])
    assert report.ok and [file.action for file in report] == ["unchanged"] and archive.check() == []


def test_a_serverless_service_gets_no_settings_and_a_mistyped_field_is_still_an_error(opened, trouble):
    def serverless(method, path, body, forward):
        if method == "PUT" and (settings := json.loads(body).get("settings")):
            reason = f"Settings [{','.join(settings)}] are not available when running in serverless mode"
            return 400, {"error": {"type": "illegal_argument_exception", "reason": reason}}
        return forward(body)

    trouble.meddle, archive = serverless, opened(elasticsearch=trouble.url)
    assert names(archive.search('"storm"')) == ["a", "b"] and archive.check() == []
    for kind in (
        lambda field: {"match": {field: "gale"}},
        lambda field: {"terms": {field: ["gale"], "boost": 2}},
        lambda field: {"multi_match": {"query": "gale", "fields": [f"{field}^2", "desc*"]}},
        lambda field: {"query_string": {"query": f'{field}:gale OR title:"note: none"'}},
    ):
        assert names(archive.search("storm", dsl={"bool": {"must_not": [kind("title")]}})) == ["b", "c"]
        with pytest.raises(UsageError, match="names the field 'titel"):
            archive.search("storm", dsl={"bool": {"must_not": [kind("titel")]}})


def test_an_api_key_goes_with_every_request(opened, trouble):
    """The test servers lack a module that making keys needs, so this looks at what is sent."""
    assert opened(elasticsearch=trouble.url, elasticsearch_api_key="a2V5\n").search("storm")
    assert trouble.authorizations == {"ApiKey a2V5"}


def test_passwords_and_a_private_ca(opened, cluster_settings, videos, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    cluster = cluster_settings("elasticsearch9")
    password, ca = urlsplit(cluster["elasticsearch"]).password, {"elasticsearch_ca": cluster["elasticsearch_ca"]}
    bare = {"elasticsearch": cluster["elasticsearch"].replace(f"elastic:{password}@", "")}

    def user(name):
        return opened(**bare, **ca, elasticsearch_user=name, elasticsearch_password=password)

    reader, key = user("reader"), base64.b64encode(b"id:" + password.encode()).decode()
    with pytest.raises(ClusterError, match="may not make them"):
        reader.search("storm")
    assert names(user("writer").search('"storm"')) == ["a", "b"]
    # The cluster has not been told of this video, and the reader may not tell it.
    opened().index([clip(videos / "d.mp4", 9, (0, 1, "another storm"))])
    assert names(reader.search('"storm"', min_duration=0.5)) == ["a", "b", "d"]
    monkeypatch.setattr(mirror, "FOLLOW_SECONDS", 0.1)
    with pytest.raises(ClusterError, match="a dsl filter would miss videos"):
        reader.search("storm", dsl={"match_all": {}})
    opened(**ca).migrate(cluster["elasticsearch"])
    assert "d" in names(reader.search("storm", dsl={"match_all": {}}))

    said = [caplog.text, repr(opened(**cluster).settings), opened(**cluster).overview().store]
    for settings, message in (
        (
            {
                **cluster,
                "elasticsearch_ca": None,
                "path": shutil.copytree(reader.path, videos / "x", ignore=lambda *_: ["settings.toml"]),
            },
            "elasticsearch_ca",
        ),
        ({**bare, **ca}, "credentials are missing or wrong"),
        ({**bare, **ca, "elasticsearch_api_key": key}, "credentials are missing or wrong"),
        ({"elasticsearch": f"https://elastic:{password}@[broken"}, "give a URL"),
        ({"elasticsearch": f"https://elastic:1/{password}@127.0.0.1"}, "percent-encoded"),
    ):
        with pytest.raises((ClusterError, UsageError), match=message) as caught:
            opened(**settings).search("storm")
        said += traceback.format_exception(caught.value)
    said += [file.read_bytes().decode("latin-1") for file in reader.path.rglob("*") if file.is_file()]
    assert not [secret for secret in (password, key) if secret in "".join(said)]
