"""However a run ends, the archive opens, its videos are whole, and the next run finishes the job."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from media import clip, film, pattern
from stored import content

from storyreel import Archive, ArchiveError


def shots(seed):
    return [frame for shot in range(3) for frame in pattern(100 * seed + shot)]


@pytest.fixture(scope="module")
def night(tmp_path_factory, small_models):
    """An archive, a library that has changed in every way since, and what an undisturbed run makes of the two."""
    root = tmp_path_factory.mktemp("night")
    videos = root / "videos"
    for seed, name in enumerate(["same", "changed", "moved", "corrected"]):
        film(videos / f"{name}.mp4", shots(seed), (0, 2, f"words of {name}"), rate=5)
    with Archive(root / "before", **small_models) as archive:
        archive.index([videos])
        before = content(archive)
    film(videos / "changed.mp4", shots(10), (0, 2, "other words now"), rate=5)
    for suffix in ("mp4", "srt"):
        (videos / f"moved.{suffix}").rename(videos / f"arrived.{suffix}")
    (videos / "corrected.info.json").write_text('{"title": "Corrected"}')
    for seed in (11, 12, 13):
        film(videos / f"new{seed}.mp4", shots(seed), rate=5)
    (videos / "empty.mp4").touch()

    def run(folder, how, when):
        script = Path(__file__).with_name("fragile_indexer.py")
        command = [sys.executable, script, folder, videos, json.dumps(small_models), how, str(when)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    steps, seconds = run(shutil.copytree(root / "before", root / "after"), "step", -1).stdout.split()
    with Archive(root / "after", **small_models) as archive:
        return SimpleNamespace(
            root=root,
            videos=videos,
            run=run,
            steps=int(steps),
            seconds=float(seconds),
            before=before,
            after=content(archive),
            status=archive.status(),
        )


def assert_recovers(night, folder, small_models):
    with Archive(folder, **small_models) as archive:
        now = content(archive)
        assert all(whole in (night.before.get(path), night.after.get(path)) for path, whole in now.items())
        assert len(now) >= len(night.before) and len(archive.search('"words"')) == 4
        archive.index([night.videos])
        assert content(archive) == night.after and archive.status() == night.status
        assert archive.check() == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_KILLS", 6))))
def test_killed_at_a_random_point(night, tmp_path, small_models, seed):
    folder, chance = shutil.copytree(night.root / "before", tmp_path / "a"), random.Random(seed).random()
    how, when = ("step", int(chance * (night.steps - 2))) if seed % 5 else ("kill", chance * night.seconds / 2)
    assert night.run(folder, how, when).returncode == -signal.SIGKILL
    assert_recovers(night, folder, small_models)


@pytest.mark.parametrize("step", range(0, 16, 3))
def test_killed_while_the_archive_is_being_made(night, tmp_path, small_models, step):
    assert night.run(tmp_path / "a", "step", step).returncode == -signal.SIGKILL
    with Archive(tmp_path / "a", **small_models) as archive:
        archive.index([night.videos])
        assert content(archive) == night.after


@pytest.mark.parametrize("files_done", [0, 1, 4])
def test_interrupted(night, tmp_path, small_models, files_done):
    folder = shutil.copytree(night.root / "before", tmp_path / "a")
    assert "KeyboardInterrupt" in night.run(folder, "interrupt", files_done).stderr
    assert_recovers(night, folder, small_models)


@pytest.mark.parametrize("room", [33_000, 100_000, 250_000, 400_000])
def test_the_disk_fills(night, tmp_path, small_models, room):
    folder = shutil.copytree(night.root / "before", tmp_path / "a")
    last_line = night.run(folder, "full", room).stderr.splitlines()[-1]
    assert "ArchiveError" in last_line and str(folder) in last_line and "committed is lost" in last_line
    assert_recovers(night, folder, small_models)


def test_searches_see_whole_videos_only_while_another_process_indexes(small_archive, videos, small_models):
    cues = [(0, 0.9, "the start"), (1, 1.9, "the middle"), (2, 3, "the finish")]
    film(videos / "0.mp4", shots(0), *cues, rate=5)
    small_archive.index([videos])
    for seed in range(1, 24):
        film(videos / f"{seed}.mp4", shots(seed), *cues, rate=5)
    command = [sys.executable, "-m", "storyreel", "index", videos, "--archive", small_archive.path]
    indexer = subprocess.Popen(command, env={"STORYREEL_CACHE_DIR": small_models["cache_dir"]})
    seen, faults = set(), []

    def watch():
        try:
            while indexer.poll() is None:
                moments = small_archive.search('"the start" "the finish"', limit=100)
                assert len(moments) == 2 * len({each.path for each in moments})
                assert all(
                    each.thumbnail.is_file() and each.words for each in (*moments, *small_archive.search("anything"))
                )
                seen.add(count := len(moments) // 2)
                if count in (1, 24):  # The indexer is loading its models, or fitting.
                    time.sleep(0.2)
        except Exception as error:
            faults.append(error)

    threads = [threading.Thread(target=watch) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (faults, indexer.wait()) == ([], 0) and seen - {1, 24}
    assert len(small_archive.search('"the start"', limit=100)) == 24


def test_a_second_writer_is_told_and_a_reader_is_not_held_up(small_archive, videos, small_models, storyreel):
    clip(videos / "a.mp4", 1)
    outcomes = []

    def meanwhile(progress):
        if not outcomes:
            outcomes.extend(
                storyreel(*command, "--archive", small_archive.path) for command in (["index", videos], ["status"])
            )
            with pytest.raises(ArchiveError, match="being written by another storyreel"):
                Archive(small_archive.path, **small_models).remove(videos)

    small_archive.index([videos], progress=meanwhile)
    assert [each.returncode for each in outcomes] == [1, 0] and "being written by another storyreel" in outcomes[
        0
    ].stderr
