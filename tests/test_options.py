"""Each option is declared once, and Python, the command line and HTTP follow."""

import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated, TypedDict, get_args

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import storyreel
from storyreel import Archive, UsageError
from storyreel.core import limits, options
from storyreel.core.declarations import Option, options_of
from storyreel.core.paths import PathLike
from storyreel.interfaces.cli.commands import app
from storyreel.interfaces.requests import taking
from storyreel.plugin.service import create_app

NEW_FILTER = '    aired_for: Annotated[Seconds | None, Option("On air for this long.", flag="--aired")]\n'
ASK_IN_EVERY_WAY = """
import json, sys
from fastapi.testclient import TestClient
from typer.testing import CliRunner
from storyreel import Archive
from storyreel.core.filters import Filters
from storyreel.interfaces.cli.commands import app
from storyreel.plugin.service import create_app

received, parse = [], Filters.parse
Filters.parse = lambda options: received.append(options.get("aired_for")) or parse(options)
archive = Archive(sys.argv[1])
client = TestClient(create_app(archive), base_url="http://localhost", client=("127.0.0.1", 50000))

archive.search("a cat", aired_for=1)
CliRunner().invoke(app, ["search", "a cat", "--aired", "1:02", "--archive", sys.argv[1]], catch_exceptions=False)
client.get("/api/search?q=a+cat&aired_for=3").raise_for_status()
client.post("/api/search", json={"q": "a cat", "aired_for": 4}).raise_for_status()
helps = [CliRunner().invoke(app, [name, "--help"]).output for name in ("search", "summarize", "links", "query")]
print(json.dumps({"received": received, "helps": helps, "api": client.get("/openapi.json").json()}))
"""


@pytest.fixture(scope="module")
def client(demo):
    return TestClient(create_app(demo), base_url="http://localhost", client=("127.0.0.1", 50000))


def test_an_option_added_in_one_line_reaches_every_interface(demo, tmp_path):
    package = shutil.copytree(Path(storyreel.__file__).parent, tmp_path / "storyreel")
    filters = package / "core" / "filters.py"
    filters.write_text(
        filters.read_text("utf-8").replace("    dsl: Annotated", NEW_FILTER + "    dsl: Annotated"), "utf-8"
    )
    command, environment = [sys.executable, "-c", ASK_IN_EVERY_WAY, demo.path], os.environ | {"COLUMNS": "200"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert set(seen["received"]) - {None} == {1, 62, 3, 4}
    assert all("--aired" in text and "On air for this long." in text for text in seen["helps"])
    for question in ("Search", "Summary", "Links", "Query", "Enrich"):
        field = seen["api"]["components"]["schemas"][f"{question}Request"]["properties"]["aired_for"]
        assert field["description"] == "On air for this long. In seconds."


@pytest.mark.parametrize(
    ("method", "group"),
    [
        (Archive.search, options.SearchOptions),
        (Archive.summarize, options.SummaryOptions),
        (Archive.links, options.PagedLinkOptions),
        (Archive.query, options.QueryOptions),
        (Archive.enrich, options.EnrichOptions),
        (Archive.export, options.ExportOptions),
    ],
    ids=lambda each: each.__name__,
)
def test_pythons_keywords_and_defaults_are_the_declared_ones(method, group):
    defaults = {}
    for parameter in inspect.signature(method).parameters.values():
        if parameter.kind == parameter.VAR_KEYWORD:
            (unpacked,) = get_args(parameter.annotation)
            defaults |= {name: option.default for name, option in options_of(unpacked).items()}
        elif parameter.kind == parameter.KEYWORD_ONLY and parameter.name not in ("image", "progress"):
            defaults[parameter.name] = parameter.default
    assert defaults == {name: option.default for name, option in options_of(group).items()}


@pytest.mark.parametrize(
    ("name", "value"),
    [("limit", 0), ("limit", limits.RESULTS + 1), ("links", -1), ("links", 51), ("length", 0), ("length", 201)],
)
def test_a_limit_holds_in_every_interface(demo, client, name, value):
    with pytest.raises(UsageError, match=f"{name} must be from") as refusal:
        demo.query("space", **{name: value})
    done = CliRunner().invoke(app, ["query", "space", f"--{name}={value}", "--archive", str(demo.path)])
    assert str(done.exception) == str(refusal.value)
    answer = client.post("/api/query", json={"q": "space", name: value})
    assert answer.status_code == 422 and f"body.{name}" in answer.json()["error"]


def test_a_query_can_keep_to_one_video(demo):
    done = CliRunner().invoke(app, ["query", "space", "--video", "The dig.mp4", "--json", "--archive", str(demo.path)])
    assert {moment["title"] for moment in json.loads(done.stdout)["moments"]} == {"The dig"}


def test_a_command_checks_its_options_before_it_indexes(films, tmp_path):
    arguments = ["query", "space", "--length", "0", "--videos", str(films), "--archive", str(tmp_path / "new")]
    assert isinstance(CliRunner().invoke(app, arguments).exception, UsageError) and not any(tmp_path.iterdir())


def test_requests_have_tighter_limits(demo, client):
    assert demo.search("a cat", limit=limits.REQUEST_RESULTS + 1)
    assert client.post("/api/search", json={"q": "a cat", "limit": limits.REQUEST_RESULTS + 1}).status_code == 422


@pytest.mark.parametrize("path", ["summary", "query", "enrich"])
@pytest.mark.parametrize(("name", "value"), [("images", "guides"), ("web_images", False)])
def test_what_is_not_served_is_refused(client, path, name, value):
    answer = client.post(f"/api/{path}", json={"q": "space", name: value})
    assert answer.status_code == 422 and f"body.{name}: Extra inputs" in answer.json()["error"]


def test_a_path_cannot_be_served_by_oversight():
    class Careless(TypedDict):
        logo: Annotated[PathLike | None, Option("A picture to show in the corner.")]

    with pytest.raises(TypeError, match="logo: add one, or declare served=False"):
        taking(Careless)
