"""The commands, as a user runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import run_in
from media import Track, clip, pattern, spoken, write
from typer.main import get_command

from storyreel import Archive
from storyreel.core import limits
from storyreel.core.settings import Settings
from storyreel.export.json_text import as_json
from storyreel.interfaces.cli.commands import app

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(scope="module")
def main_job(films, tmp_path_factory):
    """One command indexes and answers. strace sees native libraries too, and makes any attempt to connect fail."""
    folder = tmp_path_factory.mktemp("main-job")
    videos = shutil.copytree(films, folder / "videos")
    write(videos / "talk.mp4", pattern(1, 3, rate=25), tracks=[Track({0: spoken("The river flooded the old town.")})])
    with Archive(folder / "first") as archive:
        assert archive.index([videos / "talk.mp4"]).ok  # This fetches whatever is not cached yet.
    calls = "connect,sendto,sendmsg,sendmmsg"
    options = ["-f", "--seccomp-bpf", "-o", "calls", "-e", f"trace={calls}", "-e", f"inject={calls}:error=ENETUNREACH"]
    strace = ["strace", *options] if shutil.which("strace") else []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CI", "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
            patch.delenv(name, raising=False)  # Some libraries keep quiet under these.
        done = run_in(folder, "query", "exploring space", "--videos", videos, "--out", "answer.html", prefix=strace)
    return folder, done


def test_the_main_job(main_job):
    folder, done = main_job
    assert done.returncode == 0 and "6 files: 6 indexed" in done.stderr
    moments, summary = done.stdout.split("Summary, with links")
    assert {"Looking up", "Launch day", "The commander"} == set(re.findall(r"\d\. .*/(.*)\.mp4", summary))
    assert "Sunday morning" not in moments and "also talks about: orbit" in summary and "loosely" not in summary
    assert (folder / "answer.html").read_text().count("data:image/jpeg") >= 9
    assert "6 files: 6 unchanged" in run_in(folder, "index", "videos").stdout


def test_with_models_cached_no_network_connection_is_opened(main_job, needs):
    needs(shutil.which("strace"), "strace")
    folder, done = main_job
    assert done.returncode == 0 and "river" in run_in(folder, "show", "talk.mp4").stdout
    assert "exited with 0" in (log := (folder / "calls").read_text()) and "AF_INET" not in log


def test_the_demo_needs_nothing(storyreel, tmp_path):
    done = storyreel("demo", "a cat", "--json")
    assert json.loads(done.stdout)["moments"][0]["title"] == "Sunday morning"
    assert (tmp_path / "storyreel-demo" / "answer.html").is_file()


@pytest.mark.parametrize(
    ("command", "call"),
    [
        (
            ["search", "a cat", "--limit", 2, "--offset", 1, "--max-duration", "0:11"],
            lambda a: a.search("a cat", limit=2, offset=1),
        ),
        (
            ["summarize", "space", "--pin", "The dig.mp4@7", "--exclude", "Looking up.mp4"],
            lambda a: a.summarize("space", pin=[("The dig.mp4", 7)], exclude=["Looking up.mp4"]),
        ),
        (
            ["summarize", "--video", "The dig.mp4", "--duration", "1:00"],
            lambda a: a.summarize(videos=["The dig.mp4"], duration=60),
        ),
        (
            ["links", "Launch day.mp4", "--at", "0:05-0:09", "--method", "tfidf"],
            lambda a: a.links("Launch day.mp4", (5, 9), method="tfidf"),
        ),
        (
            ["query", "coffee", "--field", "title=launch day", "--field", "title=The dig"],
            lambda a: a.query("coffee", fields={"title": ["Launch day", "The dig"]}),
        ),
        (["show", "Launch day.mp4"], lambda a: a.video("Launch day.mp4")),
        (["status"], lambda a: a.status()),
        (["topics"], lambda a: a.topics()),
        (["check"], lambda a: a.check()),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_json_is_the_apis_result_and_nothing_else(storyreel, demo, command, call):
    done = storyreel(*command, "--archive", demo.path, "--json")
    assert done.returncode == 0 and json.loads(done.stdout) == json.loads(as_json(call(demo)))


def test_show_prints_shots_transcript_and_metadata(storyreel, demo):
    shown = storyreel("show", "Launch day.mp4", STORYREEL_ARCHIVE=str(demo.path)).stdout
    assert storyreel("show", "Launch day.mp4", "--archive", demo.path, PYTHONIOENCODING="ascii").returncode == 0
    assert all(
        text in shown for text in ("title        Launch day", "0:05.0–0:10.0", "runs on strong coffee", "key concepts")
    )


def test_every_link_goes_to_one_file(storyreel, demo, tmp_path):
    assert storyreel("links", "--all", "--limit", 2, "--out", "run.trec", "--archive", demo.path).returncode == 0
    assert len((tmp_path / "run.trec").read_text().splitlines()) == 10


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["search", " "], 2, "the query is empty"),
        (["search", "x", "--from", "1/2/2020"], 2, "day or the month first"),
        (["search", "x", "--field", "desk"], 2, "NAME=VALUE"),
        (["links", "Launch day.mp4", "--at", "soon"], 2, "'soon' is not a time"),
        (["links", "nothing.mp4", "--at", "1"], 2, "nothing.mp4 is not in the archive"),
        (["query", "x", "--videos", ".", "--out", "answer.doc"], 2, "must be one of .mp4, .otio"),
        (["search", "x", "--archive", "typo"], 1, "there is no archive at"),
        (["index", "nowhere", "--archive", "new"], 1, "nowhere: No such file or directory"),
    ],
)
def test_errors_are_one_clear_line(storyreel, demo, tmp_path, command, status, message):
    done = storyreel(*command, STORYREEL_ARCHIVE=str(demo.path))
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr and "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_partly_failed_run_ends_with_status_1_and_can_be_put_right(storyreel, videos):
    clip(videos / "good.mp4", 1)
    (videos / "bad.mp4").touch()
    done = storyreel("index", videos)
    assert done.returncode == 1 and "failed  videos/bad.mp4: the file is empty" in done.stdout
    assert storyreel("remove", videos / "bad.mp4").stdout == "removed videos/bad.mp4\n"
    removed, *rest = storyreel("status").stdout.splitlines()
    assert removed.startswith("removed videos/bad.mp4: it stays out")
    assert rest[:3] == ["done    videos/good.mp4", "2 files: 1 removed, 1 done", "metadata  SQLite"]


def test_progress_rises_to_the_whole(small_archive, videos):
    sizes, seen = [clip(videos / f"{seed}.mp4", seed, seconds=10).stat().st_size for seed in range(3)], []
    small_archive.index([videos], progress=seen.append)
    assert [each.done_bytes for each in seen] == sorted(each.done_bytes for each in seen) and len(seen) > 6
    assert (seen[-1].done_bytes, seen[-1].total_bytes, seen[-1].done_files) == (
        pytest.approx(sum(sizes)),
        sum(sizes),
        3,
    )


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "torch faiss ray openvino av"),
        (["search", "a cat"], "torch transformers av"),
        (["links", "The dig.mp4", "--at", "1"], "torch openvino numba"),
    ],
)
def test_commands_load_only_what_they_need(demo, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "storyreel", *arguments]
    done = subprocess.run(
        command, env=os.environ | {"STORYREEL_ARCHIVE": str(demo.path)}, capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(re.findall(r"\| +(\w+)$", done.stderr, re.M))


def test_every_command_option_setting_and_limit_is_documented():
    reference = (DOCS / "reference.md").read_text()
    commands = get_command(app).commands
    names = [f"storyreel {name}" for name in commands] + [f"`{name}`" for name in Settings.model_fields]
    names += [
        option
        for command in commands.values()
        for each in command.params
        for option in each.opts
        if option.startswith("--")
    ]
    names += [
        f"{getattr(limits, name):,}"
        for name in ("PICTURE_PIXELS", "QUERY_CHARACTERS", "RESULTS", "SUMMARY_MOMENTS", "CONCEPTS")
    ]
    assert [name for name in names if name not in reference] == []
