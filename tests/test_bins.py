"""Bins, from Python, the command line and HTTP."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from inside import workspace_of
from media import clip
from typer.testing import CliRunner

from storyreel import Archive, ArchiveError, ConflictError, NotFoundError, ReadOnlyError, UsageError
from storyreel.core import limits
from storyreel.core.weaving import woven
from storyreel.interfaces.cli.commands import app
from storyreel.plugin.service import create_app

LAUNCH, DIG = "Launch day.mp4", "The dig.mp4"
ADD_TWENTY = """
import sys
from storyreel import Archive
for n in range(20):
    Archive(sys.argv[1]).bins.add("shared", (sys.argv[2], (n / 4, n / 4 + 1)))
"""


@pytest.fixture(scope="module")
def opened(demo, tmp_path_factory):
    with Archive(shutil.copytree(demo.path, tmp_path_factory.mktemp("bins") / "archive")) as archive:
        yield archive


@pytest.fixture
def bins(opened):
    (opened.path / "bins.sqlite").unlink(missing_ok=True)
    return opened.bins


def client_of(archive, **options):
    return TestClient(create_app(archive, **options), base_url="http://localhost/api", client=("127.0.0.1", 50000))


def cut(bin):
    return [(clip.title, clip.start, clip.end) for clip in bin.clips]


def test_any_result_can_be_added(opened, bins):
    found, summary, shot = opened.search("a cat")[0], opened.summarize("space"), opened.video(DIG).shots[1]
    link = opened.links(LAUNCH, 1)[0]
    for name, added, expected in [
        ("result", found, [found]),
        ("link", [link], [link]),
        ("summary", summary, summary.moments),
        ("shot", (DIG, 7), [shot]),
        ("two", ((DIG, 7), (DIG, (5, 10))), [shot]),
    ]:
        assert [(clip.start, clip.end) for clip in bins.add(name, added).clips] == [(m.start, m.end) for m in expected]
    assert bins.url(bins["two"]) == f"http://127.0.0.1:8000/?bin={bins['two'].id}"
    assert [each.name for each in Archive(opened.path).bins] == ["two", "shot", "summary", "link", "result"]


def test_a_run_of_words_is_cut_to_those_words(opened, bins):
    words = opened.video(LAUNCH).transcript[1].words
    (clip,) = bins.add("words", opened.quote(LAUNCH, "THE ROCKET, waits")).clips
    assert (clip.start, clip.end, clip.words) == (words[3].start, words[5].end, "the rocket waits")
    assert [opened.quote(LAUNCH, "the", near=near).start > 5 for near in (0, 9)] == [False, True]
    with pytest.raises(NotFoundError, match="does not have the words"):
        opened.quote(LAUNCH, "rocket the")


@given(st.lists(st.tuples(st.sampled_from("aamtnrUUR"), st.integers(0, 50), st.integers(0, 50)), max_size=14))
def test_it_behaves_as_a_list_with_a_history(opened, steps):
    (opened.path / "bins.sqlite").unlink(missing_ok=True)
    bins, history, present = opened.bins, [[]], 0
    bins.create("b")
    for number, (kind, one, other) in enumerate(steps):
        clips = list(history[present])
        at, to, start = one % (len(clips) or 1), other % (len(clips) + 1), number / 2
        before = to + 1 if to < len(clips) else None
        if kind in "UR":
            if 0 <= present + (step := 1 if kind == "R" else -1) < len(history):
                present += step
                (bins.redo if kind == "R" else bins.undo)("b")
            else:
                with pytest.raises(UsageError):
                    (bins.redo if kind == "R" else bins.undo)("b")
            continue
        if kind == "a":
            clips.insert(to, (start, start + 1, ""))
            bins.add("b", (DIG, (start, start + 1)), before=before)
        elif not clips:
            continue
        elif kind == "m":
            moving, clips[at] = clips[at], None
            clips.insert(to, moving)
            clips.remove(None)
            bins.move("b", at + 1, before=before)
        elif kind == "t":
            clips[at] = (start, 9.5, clips[at][2])
            bins.trim("b", at + 1, start, 9.5)
        elif kind == "n":
            clips[at] = (*clips[at][:2], str(other))
            bins.annotate("b", at + 1, str(other))
        else:
            del clips[at]
            bins.remove("b", at + 1)
        if clips != history[present]:
            history, present = [*history[: present + 1], clips], present + 1
    assert [(clip.start, clip.end, clip.note) for clip in bins["B"].clips] == history[present]


def test_two_editors_never_overwrite_each_other(bins):
    seen = bins.add("cut", [(DIG, (0, 2)), (LAUNCH, (0, 2))])
    first, second = seen.clips
    bins.annotate("cut", first, "hers", was="")
    bins.trim("cut", second, 1, 3, was=(0, 2))
    bins.move("cut", second, before=first)
    for stale in (
        lambda: bins.annotate("cut", first, "his", was=""),
        lambda: bins.trim("cut", second, 0, 1, was=(0, 2)),
        lambda: bins.undo("cut", revision=seen.revision),
        lambda: bins.delete("cut", revision=seen.revision),
    ):
        with pytest.raises(ConflictError):
            stale()
    now = bins.trim("cut", first, 0, 4, was=(0, 2))
    assert cut(now) == [("Launch day", 1, 3), ("The dig", 0, 4)] and now.clips[1].note == "hers"


def test_processes_add_at_once_while_the_archive_is_being_written(opened, bins):
    with workspace_of(opened).writing() as folder, folder.database.write():
        adders = [subprocess.Popen([sys.executable, "-c", ADD_TWENTY, opened.path, name]) for name in (DIG, LAUNCH)]
        assert [adder.wait() for adder in adders] == [0, 0]
    assert len(set(cut(bins["shared"]))) == 40


def test_filling_keeps_the_clips_their_order_and_their_notes(opened, bins):
    bins.add("cut", [("Looking up.mp4", (0, 4)), (DIG, (1, 3))], note="mine")
    filled = bins.fill("cut", "exploring space", length=4)
    mine = [clip for clip in filled.clips if clip.note]
    assert [(clip.title, clip.end) for clip in mine] == [("Looking up", 4), ("The dig", 3)]
    assert {clip.title for clip in filled.clips} - {"Looking up", "The dig"} == {"Launch day", "The commander"}
    assert bins.undo("cut").clips == mine
    within = bins.fill("cut", "exploring space", duration=12, fields={"title": "Launch day"})
    assert sorted(clip.title for clip in within.clips) == ["Launch day", "Looking up", "The dig"]
    assert sum(clip.end - clip.start for clip in within.clips) <= 12
    bins.add("own", (DIG, (0, 5)))
    assert [clip.title for clip in bins.fill("own").clips] == ["The dig"] * 2
    with pytest.raises(UsageError, match="already has 3 clips"):
        bins.fill("cut", "space", length=3)


def test_a_summary_keeps_the_order_that_it_is_given(opened):
    backwards = opened.summarize("exploring space").moments[::-1]
    again = opened.summarize("exploring space", order=backwards).moments
    assert len(again) > 2 and [each.title for each in again] == [each.title for each in backwards]


@given(st.lists(st.integers(0, 9), unique=True), st.lists(st.integers(0, 9), unique=True))
def test_weaving_loses_nothing_and_keeps_the_arrangement(arranged, proposed):
    both = woven(arranged, proposed)
    assert sorted(both) == sorted({*arranged, *proposed}) and [each for each in both if each in arranged] == arranged
    for earlier, item in pairwise(proposed):
        assert item in arranged or both.index(item) > both.index(earlier)


def test_it_follows_a_moved_file_and_marks_one_that_is_gone(small_archive, videos):
    names = [clip(videos / f"{n}.mp4", n, (0, 1, f"secret {n}")) for n in range(3)]
    small_archive.index([videos])
    bins = small_archive.bins
    bins.add("cut", names, note="keep")
    names[0].rename(videos / "moved.mp4")
    small_archive.index([videos])
    small_archive.remove(names[1])
    names[2].unlink()
    moved, removed, offline = bins["cut"].clips
    assert (moved.path.name, moved.gap) == ("moved.mp4", "") and "offline" in offline.gap
    assert (removed.title, removed.note, removed.words) == ("1.mp4", "keep", "") and "no longer" in removed.gap
    assert b"secret" not in (small_archive.path / "bins.sqlite").read_bytes()
    assert bins.move("cut", removed).clips[-1] == removed
    small_archive.index([names[1]])
    assert (bins["cut"].clips[-1].gap, bins["cut"].clips[-1].words) == ("", "secret 1")


def test_a_released_archive_takes_bins_as_it_is_and_keeps_them_through_its_migration(tmp_path):
    with Archive(shutil.copytree(Path(__file__).with_name("archives") / "format-1", tmp_path / "old")) as archive:
        before = (archive.path / "archive.sqlite").read_bytes()
        saved = archive.bins.add("cut", ("one.mp4", 0.5), note="old")
        assert (archive.path / "archive.sqlite").read_bytes() == before
        assert archive.upgrade(tracks="speech").ok and archive.check(repair=True) == []
        assert cut(archive.bins["cut"]) == cut(saved) and archive.bins["cut"].clips[0].note == "old"


def test_mistakes_are_named_and_change_nothing(opened, bins, monkeypatch):
    saved = bins.add("Été", (DIG, (1, 2)))
    monkeypatch.setattr(limits, "BIN_CLIPS", 2)
    for mistake, cause in [
        (lambda: bins.create(" ÉTÉ "), "already a bin"),
        (lambda: bins.create(" "), "name must have"),
        (lambda: bins["other"], "no bin 'other'"),
        (lambda: bins.add("new", ("nothing.mp4", 1)), "not in the archive"),
        (lambda: bins.add("new", []), "no moments"),
        (lambda: bins.add("été", [(DIG, 1), (DIG, 7)]), "holds 2 clips"),
        (lambda: bins.remove("été", 2), "no clip 2"),
        (lambda: bins.trim("été", 1, 3, 2), "end after it starts"),
        (lambda: bins.trim("été", 1, 3, 99), "not within"),
        (lambda: bins.annotate("été", 1, "x" * 2001), "limit is 2,000"),
    ]:
        with pytest.raises(UsageError, match=cause):
            mistake()
    assert [bins[each] for each in bins] == [saved]
    assert bins.add("été", (DIG, (1, 2))).notices == ["That is already in the bin."]


def test_only_so_many_steps_are_kept(bins, monkeypatch):
    monkeypatch.setattr(limits, "UNDOS", 2)
    for start in range(4):
        bins.add("cut", (DIG, (start, start + 1)))
    assert bins.undo("cut").undo == "adding" and (bins.undo("cut").undo, len(bins["cut"].clips)) == ("", 2)


def test_a_damaged_or_newer_file_is_named_and_searching_goes_on(opened, bins):
    bins.create("cut")
    with closing(sqlite3.connect(opened.path / "bins.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(ArchiveError, match=r"bins\.sqlite has version 2"):
        list(bins)
    (opened.path / "bins.sqlite").write_text("not a database" * 100)
    with pytest.raises(ArchiveError, match=r"bins\.sqlite is damaged"):
        bins.create("cut")
    assert opened.search("a cat")


@pytest.mark.parametrize("cause", ["flag", "disk"])
def test_a_read_only_service_shows_and_exports_bins_and_changes_nothing(opened, bins, monkeypatch, cause):
    assert client_of(opened).get("bins").json()["bins"] == [] and not (opened.path / "bins.sqlite").exists()
    saved = bins.add("cut", (DIG, 1))
    before, client = (opened.path / "bins.sqlite").read_bytes(), client_of(opened, read_only=cause == "flag")
    if cause == "disk":
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # Root may write anywhere.
        with pytest.raises(ReadOnlyError):
            bins.undo("cut")
    assert not client.get("bins").json()["can_save"] and len(client.get(f"bins/{saved.id}").json()["clips"]) == 1
    assert client.post("export", json={"bin": saved.id, "format": "csv"}).status_code == 200
    for answer in (client.post("bins", json={"name": "x"}), client.delete(f"bins/{saved.id}")):
        assert answer.status_code == 403 and "read-only" in answer.json()["error"]
    assert (opened.path / "bins.sqlite").read_bytes() == before


def test_over_http(opened, bins):
    client, dig = client_of(opened), opened.video(DIG).id
    url = f"bins/{client.post('bins', json={'name': 'दिल्ली'}).json()['id']}"
    places = [{"video_id": dig, "start": 1}, {"video_id": dig, "start": 6, "end": 7}]
    first, second = (each["id"] for each in client.post(f"{url}/clips", json={"moments": places}).json()["clips"])
    client.post(f"{url}/clips/{second}/move", json={"before": first})
    client.post(f"{url}/clips/{second}/trim", json={"start": 6, "end": 8, "was": {"start": 6, "end": 7}})
    client.post(f"{url}/clips/{first}/note", json={"note": "bricks"})
    assert client.post(f"{url}/clips/{first}/note", json={"note": "wall", "was": ""}).status_code == 409
    assert len(client.post(f"{url}/fill", json={"q": "a cat", "length": 3}).json()["clips"]) == 3
    assert client.post(f"{url}/undo?revision=1").status_code == 409 and client.post(f"{url}/undo").json()["redo"]
    assert cut(bins["दिल्ली"]) == [("The dig", 6, 8), ("The dig", 0, 5)]
    answer = client.post("export", json={"bin": url.removeprefix("bins/"), "format": "json"})
    assert [row["note"] for row in answer.json()] == ["", "bricks"] and "%E0%A4%BF" in answer.headers[
        "content-disposition"
    ]
    assert client.delete(url).status_code == 204
    assert client.post(f"{url}/clips", json={"moments": places}).status_code == 404 and not list(bins)


def test_on_the_command_line(opened, bins, tmp_path):
    def run(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--archive", str(opened.path)], catch_exceptions=False)
        return done.stdout

    run("search", "a cat", "--limit", 1, "--bin", "cut")
    run("bin", "add", "cut", LAUNCH, "--words", "strong coffee", "--note", "[bold]opening", "--before", 1)
    run("bin", "add", "cut", f"{DIG}@0:01-0:03", f"{DIG}@7")
    run("bin", "move", "cut", 4, "--before", 2)
    run("bin", "trim", "cut", 2, "6-0:08")
    run("bin", "annotate", "cut", 2, "coins")
    run("bin", "remove", "cut", 4)
    run("bin", "fill", "cut", "space", "--length", 4)
    run("bin", "undo", "cut")
    run("bin", "rename", "cut", "Final")
    shown = run("bin", "show", "final")
    assert "“strong coffee.”" in shown and "Note: [bold]opening" in shown and "Final  3 clips" in run("bin", "list")
    run("bin", "export", "final", "--out", tmp_path / "cut.json", "--handles", 1)
    rows = json.loads((tmp_path / "cut.json").read_text())
    assert [row["title"] for row in rows] == ["Launch day", "The dig", "Sunday morning"]
    assert (rows[1]["in"], rows[1]["out"], rows[1]["note"]) == (5, 9, "coins")
    assert len(json.loads(run("bin", "redo", "final", "--json"))["clips"]) == 4
    with pytest.raises(UsageError, match="--force"):
        run("bin", "delete", "final")
    run("bin", "delete", "final", "--force")
    assert not list(bins)
