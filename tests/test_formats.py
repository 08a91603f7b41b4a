"""An archive of each released format opens whole. The ones in `archives/` are never made again.

format-1 holds three films of drawn shapes, with made-up subtitles and a catalogue. format-1-heard holds a film whose
speech was recognised, one with subtitles inside, and one indexed without speech. format-2 holds recognised speech,
French subtitles, a correction and a removed video. None has its video files.
"""

import hashlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from clusters import client
from inside import cluster_of, rows
from media import clip

from storyreel import Archive, Line, Metadata, Shot
from storyreel.summarizer.weights import SHIPPED_FILE, read_weights

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# What release 0.1 answers, and whether it is weak. Scores belong to the release that works them out.
ANSWERS = {
    "a red circle": [("one", 0, 2, False), ("one", 2, 4, True)],
    "a gale stopped the ships": [("one", 0, 4, False), ("two", 0, 2, False)],
    "weather report": [("one", 0, 2, False), ("one", 2, 4, True)],
}


def copy_of(name, tmp_path):
    return shutil.copytree(Path(__file__).with_name("archives") / name, tmp_path / name)


def migrate(archive):
    """Any command that writes does. This one has nothing to do."""
    archive.migrate("sqlite")
    assert rows(archive, "PRAGMA user_version") == [(2,)]


@pytest.fixture(params=["as it is", "migrated"])
def old(request, tmp_path):
    with Archive(copy_of("format-1", tmp_path)) as archive:
        if request.param == "migrated":
            migrate(archive)
        yield archive


def assert_answers_as_released(archive):
    for text, expected in ANSWERS.items():
        assert [(each.path.stem, each.start, each.end, each.weak) for each in archive.search(text, limit=2)] == expected


def test_everything_in_it_can_be_read(old):
    assert [(file.path, file.status) for file in old.status()] == [
        ("/videos/empty.mp4", "failed"),
        ("/videos/one.mp4", "done"),
        ("/videos/three.mp4", "done"),
        ("/videos/two.mp4", "done"),
    ]
    video = old.video("one.mp4")
    assert video.shots == [Shot(0, 2), Shot(2, 4)]
    assert video.transcript == [
        Line(0, 2, "The harbour was closed by the storm."),
        Line(2, 4, "Boats stayed at their moorings."),
    ]
    assert video.metadata == Metadata(
        "A-1", "Weather report", date="1987-10", tags=("storm", "sea"), fields={"desk": "Home"}
    )
    assert old.check() == []


def test_it_can_be_searched_with_its_own_models_alone(old, monkeypatch):
    monkeypatch.setattr("storyreel.models.loading.Models.reranker", None)
    assert_answers_as_released(old)
    (first,) = old.search("a red circle", limit=1)
    assert (first.path.name, first.start, first.end) == ("one.mp4", 0, 2) and first.thumbnail.is_file()
    assert old.search("a green triangle")[0].path.name == "two.mp4"
    assert [each.path.name for each in old.search('"the storm"', date_to="1987", tags="sea")] == ["one.mp4"]
    assert old.search("a gale stopped the ships")[0].path.name in ("one.mp4", "two.mp4")
    assert "harbour" in {link.path.name: link.reason for link in old.links("one.mp4", 1)}["two.mp4"]
    assert old.summarize("a red circle").moments


def test_it_takes_new_videos(old, videos):
    assert old.index([clip(videos / "new.mp4", 1, (0, 1, "After the storm"))]).ok
    assert {each.path.name for each in old.search('"the storm"')} == {
        "one.mp4",
        "two.mp4",
        "new.mp4",
    } and old.check() == []


def test_it_is_read_on_a_read_only_disk_with_its_trained_policy(tmp_path, monkeypatch):
    from safetensors.numpy import save_file

    def files():
        return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    folder = copy_of("format-1", tmp_path)
    (folder / "policies").mkdir()
    save_file(
        {name: np.asarray(-each) for name, each in read_weights(SHIPPED_FILE).items()},
        folder / "policies/default.safetensors",
    )
    before = files()
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # Root may write anywhere.
    with Archive(folder) as archive:
        assert_answers_as_released(archive)
        assert archive.summarize(videos=["one.mp4", "two.mp4"], length=1).moments and archive.check() == []
        assert archive.overview().made_by["metadata"] == {MINILM: 3} and archive.status()
        assert files() == before


def test_what_was_heard_written_and_skipped_stays_apart(tmp_path):
    with Archive(copy_of("format-1-heard", tmp_path)) as archive, Archive(archive.path) as service:
        for step in (lambda: None, lambda: migrate(archive), lambda: archive.check(repair=True)):
            step()
            videos = [service.video(name) for name in ("heard.mp4", "inside.mkv", "skipped.mp4")]
            assert [video.made_by.get("speech") for video in videos] == [
                "the recogniser of storyreel 0.1",
                "subtitles",
                None,
            ]
            assert [len(video.transcript) for video in videos] == [1, 1, 0] and service.search('"river flooded"')
            (speech,) = (step for step in service.upgrade(dry_run=True).steps if step.tracks == ("speech",))
            assert (speech.videos, speech.offline) == (0, 2)
        rows(archive, "UPDATE videos SET stale = 1")
        archive.check(repair=True)
        assert [service.video(video.path).transcript for video in videos] == [video.transcript for video in videos]


def test_the_defaults_that_it_recorded_are_not_a_choice(tmp_path):
    folder = copy_of("format-1", tmp_path)
    with (folder / "settings.toml").open("a") as file:
        file.write("# Ours.\ndiversity = 0.2\n")
    with Archive(folder) as archive:
        assert archive.settings.model_fields_set - {"cache_dir"} == {"diversity"}
        migrate(archive)
    assert (folder / "settings.toml").read_text() == "# Ours.\ndiversity = 0.2\n"
    (folder / "settings.toml").write_text(f'sentence_model = "{MINILM}"')
    assert "sentence_model" in Archive(folder).settings.model_fields_set


def test_it_keeps_the_indices_that_it_had_on_a_cluster(tmp_path, cluster_settings):
    cluster = cluster_settings("opensearch")
    with Archive(copy_of("format-1", tmp_path), **cluster) as archive, client(cluster) as server:
        (uid,) = rows(archive, "SELECT value FROM about WHERE name = 'uid'")[0]
        prefix = f"storyreel-{hashlib.sha256(uid.encode() + os.fsencode(archive.path)).hexdigest()[:12]}"
        assert_answers_as_released(archive)
        for name in cluster_of(archive).names.values():  # Release 0.1 noted no home.
            mark = server.get(f"/{name}/_mapping").json()[name]["mappings"]["_meta"]
            del mark["storyreel"]["home"]
            server.put(f"/{name}/_mapping", json={"_meta": mark}).raise_for_status()
    with Archive(archive.path, **cluster) as archive:
        assert archive.index([clip(tmp_path / "new.mp4", 1, (0, 1, "After the storm"))]).ok
        assert archive.overview().store.startswith(prefix) and len(archive.search('"the storm"')) == 3
        assert archive.check() == []


KILLED_AT_A_STATEMENT = """
import itertools, os, signal, sqlite3, sys
from pathlib import Path
from storyreel.store.folder import ArchiveFolder

folder, connect, statements = ArchiveFolder(Path(sys.argv[1])), sqlite3.connect, itertools.count()

def fragile(*arguments, **options):
    connection = connect(*arguments, **options)
    dies = lambda: next(statements) == int(sys.argv[2])
    connection.set_trace_callback(lambda _: dies() and os.kill(os.getpid(), signal.SIGKILL))
    return connection

sqlite3.connect = fragile
folder.migrate()
"""


def test_a_kill_at_any_point_of_the_migration_loses_nothing(tmp_path):
    def everything(archive):
        return [archive.video(file.path) for file in archive.status()], archive.search('"river flooded"')[0].start

    with Archive(copy_of("format-1-heard", tmp_path)) as archive:
        expected = everything(archive)
    for statement in itertools.count(0, 4):
        folder = copy_of("format-1-heard", tmp_path / str(statement))
        status = subprocess.run([sys.executable, "-c", KILLED_AT_A_STATEMENT, folder, str(statement)]).returncode
        with Archive(folder) as archive:
            assert everything(archive) == expected
            migrate(archive)
            assert everything(archive) == expected
        if status != -signal.SIGKILL:
            break
    assert status == 0 and statement > 30


def test_format_2_opens_whole(tmp_path):
    with Archive(copy_of("format-2", tmp_path)) as archive:
        assert [file.status for file in archive.status()] == ["done", "done", "done", "removed"]
        (line,) = archive.video("heard.mp4").transcript
        assert (line.language, line.words[-1].text, line.words[-1].estimated) == ("en", "town.", False)
        assert archive.video("corrected.mp4").made_by["speech"] == "a correction" and archive.search('"right words"')
        assert [each.path.stem for each in archive.search('"200 jours"', language="fr")] == ["french"]
        assert archive.search("horses crossing a stream")[0].path.stem == "french" and archive.check() == []
