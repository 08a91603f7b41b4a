"""The HTTP service, as a real process."""

import base64
import io
import json
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import httpx
import pytest
from clusters import proxy
from media import clip
from serving import TOKEN, serving

from storyreel import Archive
from storyreel.core import limits


@pytest.fixture(scope="module")
def service(demo, tmp_path_factory):
    folder = shutil.copytree(demo.path, tmp_path_factory.mktemp("service") / "archive")
    with serving(folder) as url, httpx.Client(base_url=f"{url}/api", trust_env=False, timeout=60) as client:
        client.folder, client.root = folder, url
        yield client


@pytest.fixture(scope="module")
def launch(demo):
    return demo.video("Launch day.mp4")


def places(moments):
    moments = [
        each if isinstance(each, dict) else {n: getattr(each, n) for n in each.__dataclass_fields__} for each in moments
    ]
    return [(each["video_id"], each["start"], each["end"], each["score"], list(each["why"])) for each in moments]


def test_answers_are_the_python_apis(service, demo, launch):
    found = service.get("search", params={"q": "strong coffees", "limit": 3, "offset": 0}).json()["moments"]
    assert places(found) == places(demo.search("strong coffees", limit=3)) and found[0]["matched"] == [
        "strong",
        "coffee",
    ]
    still = demo.search("a cat")[0].thumbnail
    found = service.post(
        "search", json={"image": base64.b64encode(still.read_bytes()).decode(), "max_duration": 11}
    ).json()
    assert places(found["moments"]) == places(demo.search(image=still))
    assert (
        service.get(service.root + found["moments"][0]["thumbnail_url"]).content
        == demo.search(image=still)[0].thumbnail.read_bytes()
    )
    asked = {"q": "space", "length": 2, "pin": [{"video_id": launch.id, "start": 1}]}
    answer, expected = service.post("query", json=asked).json(), demo.query("space", length=2, pin=[(launch.id, 1)])
    assert (
        places(answer["summary"]["moments"])
        == places(service.post("summary", json=asked).json()["moments"])
        == places(expected.summary.moments)
    )
    assert list(map(places, answer["links"])) == list(map(places, expected.links))
    found = service.post("links", json={"video_id": launch.id, "start": 6, "fields": {"title": ["The dig"]}}).json()
    assert places(found["links"]) == places(demo.links(launch.id, 6, fields={"title": "The dig"})) != []


def test_details_and_media_by_range(service, launch):
    details, data = service.get(f"videos/{launch.id}").json(), launch.path.read_bytes()
    assert (details["title"], len(details["shots"]), details["plays_in_browsers"]) == ("Launch day", 2, True)
    url = service.root + details["media_url"]
    assert service.get(url).content == data
    for asked, part in (("10-19", data[10:20]), ("-5", data[-5:]), (f"{len(data) - 3}-", data[-3:])):
        answer = service.get(url, headers={"range": f"bytes={asked}"})
        assert (answer.status_code, answer.content, answer.headers["content-type"]) == (206, part, "video/mp4")
    assert service.get(url, headers={"range": f"bytes={len(data)}-"}).status_code == 416
    assert "strong coffee" in service.get(f"videos/{launch.id}/transcript/vtt").text


def test_exports(service, launch):
    asked = {"moments": [{"video_id": launch.id, "start": 1, "end": 2}] * 2, "title": 'ü"\r\nx: y'}
    answer = service.post("export", json=asked | {"format": "zip"})
    assert zipfile.ZipFile(io.BytesIO(answer.content)).namelist() == [
        "01 Launch day 1.0s.mp4",
        "02 Launch day 1.0s.mp4",
    ]
    assert answer.headers["content-disposition"] == "attachment; filename*=utf-8''%C3%BC%20x%20y.zip"
    assert service.post("export", json=asked | {"format": "json", "handles": 1}).json()[0]["duration"] == 3


def test_a_weak_result_stays_weak_when_it_is_sent_back(service, demo, tmp_path):
    found = service.get("search", params={"q": "a cat"}).json()["moments"]
    marks = [each["weak"] for each in found]
    asked = {"moments": [{key: each[key] for key in ("video_id", "start", "end", "time", "weak")} for each in found]}
    assert [each["weak"] for each in service.post("moments", json=asked).json()["moments"]] == marks
    demo.export(demo.search("a cat"), own := tmp_path / "own.html")
    storyboard = service.post("export", json=asked | {"format": "html"}).text
    assert 0 < storyboard.count('class="weak"') == own.read_text().count('class="weak"') == sum(marks) < len(marks)


@pytest.mark.parametrize("title", ["दिल्ली में बाढ़", "น้ำท่วมที่กรุงเทพ", "தமிழ் செய்தி", "cafe\u0301", "می\u200cخواهم"])
def test_a_download_keeps_the_marks_of_its_title(service, launch, title):
    asked = {"moments": [{"video_id": launch.id, "start": 1}], "title": f"{title}?", "format": "csv"}
    assert unquote(service.post("export", json=asked).headers["content-disposition"]).endswith(f"''{title}.csv")


def test_hits_are_enriched(service, launch):
    response = {"hits": {"hits": [{"_id": "1", "_source": {"video": launch.id}}]}}
    answer = service.post("enrich", json={"q": "a rocket", "field": "video", "response": response}).json()
    best = answer["hits"]["hits"][0]["storyreel"]["moments"][0]
    assert best["start"] >= 5 and best["thumbnail_url"] and answer["storyreel"]["summary"]["moments"]


def test_links_leave_the_hits_only_when_asked(service, demo):
    def linked(**options):
        hits = [{"_id": name} for name in ("Launch day.mp4", "The commander.mp4")]
        answer = service.post("enrich", json={"q": "space", "response": {"hits": {"hits": hits}}} | options).json()
        return {link["title"] for links in answer["storyreel"]["links"] for link in links}

    allowed = {"title": ["Launch day", "The commander", "Looking up"]}
    assert linked() == linked(fields=allowed, links_to="hits") == {"Launch day", "The commander"}
    assert linked(fields=allowed) == set(allowed["title"]) and linked(links_to="archive") > linked()


def questions(launch):
    hits = {"hits": {"hits": [{"_id": launch.id}]}}
    asked = {path: {"q": "space"} for path in ("search", "summary", "query")}
    return asked | {"links": {"video_id": launch.id, "start": 6}, "enrich": {"q": "space", "response": hits}}


def test_an_empty_allow_list_gives_nothing(service, launch):
    for path, body in questions(launch).items():
        closed = [{"folder": []}, {"fields": {"title": []}}] + [{"videos": []}] * (path not in ("search", "links"))
        for filters in (*closed, {}, {"tags": [], "folder": None, "fields": {}}):
            answer = service.post(path, json=body | filters)
            assert answer.status_code == 200 and ("media_url" in answer.text) == (filters not in closed), filters


def test_an_empty_string_is_a_usage_error(service, launch):
    blanks = [{name: ""} for name in ("folder", "date_from", "date_to", "tags", "min_duration", "fields", "videos")]
    blanks += [{"folder": [""]}, {"tags": [" "]}, {"fields": {"title": ""}}, {"fields": {"title": ["x", ""]}}]
    answers = [service.post(path, json=body | blank) for path, body in questions(launch).items() for blank in blanks]
    answers += [service.get(f"search?q=space&{name}=") for name in ("folder", "date_from", "tags", "max_duration")]
    answers += [service.get("search?q=space&folder"), service.post("summary", json={"q": "space", "videos": [""]})]
    assert {(each.status_code, "empty value" in each.text) for each in answers} == {(400, True)}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("search", {"q": " "}, 400, "the query is empty"),
        ("search", {"q": "x", "tag": "news"}, 422, "body.tag: Extra inputs"),
        ("search?folder=/news", {"q": "x"}, 400, "folder in its JSON body"),
        ("search", {"q": "x", "date_from": "1/2/2020"}, 400, "day or the month first"),
        ("search", {"image": "bm90IGEgcGljdHVyZQ=="}, 400, "not a picture"),
        ("search", {"image": "/etc/hostname"}, 400, ""),
        ("search", {"q": "x", "dsl": {"terms": {"id": {"index": "other", "id": "1", "path": "x"}}}}, 400, "'index'"),
        ("summary", {"q": "x", "images": "/etc"}, 422, "body.images"),
        ("links", {"video_id": "Launch day.mp4", "start": 0}, 422, "body.video_id"),
        (f"videos/{'0' * 32}/media", None, 404, "not in the archive"),
        ("videos/..%2F..%2Farchive.sqlite/media", None, 404, "Not Found"),
        ("../page/..%2Fservice.py", None, 404, "Not Found"),
    ],
)
def test_errors_are_json_with_a_cause(service, path, body, status, cause):
    answer = service.post(path, json=body) if body else service.get(path)
    assert answer.status_code == status and cause in answer.json()["error"]


def test_requests_are_bounded_whether_or_not_they_state_their_size(service):
    chunks = [b" " * 2**20] * (limits.REQUEST_BYTES // 2**20 + 1)
    for content in (b"".join(chunks), iter(chunks)):
        answer = service.post("search", content=content, headers={"content-type": "application/json"})
        assert answer.status_code == 413 and "limit of 32 MB" in answer.json()["error"]


def test_other_hosts_and_other_sites_are_refused(service):
    for host in ("localhost", "localhost:80", "[::1]:8000", "127.0.0.1"):
        assert service.get("archive", headers={"host": host}).status_code == 200
    for headers in (
        {"host": "evil.example"},
        {"host": "127.0.0.1.evil.example:80"},
        {"origin": "http://evil.example"},
        {"origin": "null"},
        {"x-forwarded-for": "127.0.0.1"},
    ):
        assert service.get("archive", headers=headers).status_code == 403


@pytest.mark.parametrize("mode", ["all", "positive"])
def test_the_api_keeps_to_its_schema(service, launch, tmp_path, mode):
    """Some requests fit the schema and still cannot be meant, so that one check is left out."""
    if mode == "positive":  # With a real id, requests get past the lookup.
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.video_id" = "{launch.id}"\n')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.root}/openapi.json", "--mode", mode]
    command += ["--max-examples", "10", "--exclude-checks", "positive_data_acceptance", "--seed", "1"]
    done = subprocess.run([*command, "--phases", "coverage,fuzzing"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-9000:]


def test_new_videos_are_seen_and_requests_go_on_meanwhile(service, videos):
    def ask(_):
        return service.post("query", json={"q": "space", "length": 2}).status_code

    with ThreadPoolExecutor(8) as pool, Archive(service.folder) as archive:
        statuses = pool.map(ask, range(24))
        archive.index([path := clip(videos / "n\udcffw.mp4", 1, (0, 1, "zeppelin"))])
        assert set(statuses) == {200}
        (found,) = service.get("search", params={"q": '"zeppelin"'}).json()["moments"]
        assert service.get(service.root + found["media_url"]).content == path.read_bytes()
        path.write_text("a secret that took its place")
        assert service.get(service.root + found["media_url"]).status_code == 409
        archive.remove(path)
    assert [service.get(service.root + found[url]).status_code for url in ("media_url", "thumbnail_url")] == [404, 404]


def test_with_a_token_and_a_cluster(demo, launch, cluster_settings):
    with (
        proxy(cluster_settings("elasticsearch8")["elasticsearch"]) as cluster,
        serving(demo.path, "--elasticsearch", cluster.url, STORYREEL_TOKEN=TOKEN) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        routes = client.get("/openapi.json").json()["paths"]
        values = {"video_id": launch.id, "keyframe": 0, "piece": 0, "format": "srt", "ticket": 0, "bin": 0, "clip": 0}
        for wrong in ({}, {"authorization": f"Bearer {TOKEN}x"}, {"cookie": "a=b"}):
            statuses = {
                path: client.request(next(iter(methods)), path.format(**values), headers=wrong).status_code
                for path, methods in routes.items()
            }
            assert statuses.pop("/api/health") == 200 and set(statuses.values()) == {401}
        client.post("/api/session", headers={"authorization": f"Bearer {TOKEN}"})
        assert client.get(f"/api/videos/{launch.id}/media").status_code == 200 and TOKEN not in json.dumps(
            dict(client.cookies)
        )
        asked = {"q": "coffee", "dsl": {"match": {"title": "sunday"}}}
        assert {each["title"] for each in client.post("/api/search", json=asked).json()["moments"]} == {
            "Sunday morning"
        }
        cluster.meddle = lambda *_: None
        answer = client.post("/api/search", json=asked)
        assert answer.status_code == client.get("/api/health").status_code == 503 and "cannot be reached" in answer.text
