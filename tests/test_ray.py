"""Indexing and upgrading on a real local Ray cluster."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from lettered import RATE, footage, lettered
from local_ray import LOCAL, NOT_IN_A_CLOUD, kill_node, local_ray
from media import Track, clip, pattern, spoken, srt, write
from stored import content

from storyreel import Archive, ModelError, StoryreelError, UsageError

os.environ.update(LOCAL)

import ray

from storyreel.indexer.ray_crew import posts_on


@pytest.fixture(scope="module")
def cluster():
    with local_ray(cores=2) as started:
        yield started


@pytest.fixture(scope="module")
def library(tmp_path_factory, small_models):
    """The videos, and what a local run makes of them."""
    videos = tmp_path_factory.mktemp("ray") / "videos"
    for seed in range(6):
        clip(videos / f"{seed}.mp4", seed, (0, 1, f"film {seed}"), seconds=3)
    write(videos / "talk.mp4", pattern(99, 3, rate=25), tracks=[Track({0: spoken("The river flooded the old town.")})])
    pictured = clip(videos / "pictured.mkv", 98, subtitles=videos / "0.srt")
    pictured.write_bytes(pictured.read_bytes().replace(b"S_TEXT/UTF8", b"S_HDMV/PGS\0"))
    (videos / "talk.srt").write_text(srt((36000, 36001, "fits nowhere")))
    (videos / "empty.mp4").touch()
    with Archive(videos.parent / "local", **small_models) as archive:
        return videos, archive.index([videos]), content(archive)


@pytest.fixture(scope="module")
def subtitled(tmp_path_factory, small_models):
    """The same for clips that need no recogniser, which each new worker would have to load."""
    videos = tmp_path_factory.mktemp("subtitled") / "videos"
    for seed in range(24):
        clip(videos / f"{seed}.mp4", seed, (0, 1, f"film {seed}"), seconds=3)
    (videos / "empty.mp4").touch()
    with Archive(videos.parent / "local", **small_models) as archive:
        return videos, archive.index([videos]), content(archive)


def workers(node):
    found = []
    for process in node.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * process.cmdline()[0].startswith("ray::Worker")
    return found


def test_the_archive_equals_a_local_runs(cluster, library, small_archive):
    seen = set()
    report = small_archive.index(
        [library[0]], ray=cluster.address, progress=lambda _: seen.update(workers(cluster.head))
    )
    assert (report, content(small_archive)) == library[1:] and len(seen) == 1
    assert "river" in small_archive.video("talk.mp4").transcript[0].text
    track, file = report.notices
    assert "pictured.mkv: subtitle track 1 cannot be used" in track and "talk.srt: not used" in file


def test_a_killed_worker_loses_and_duplicates_nothing(cluster, subtitled, small_archive):
    killed = []

    def kill(progress):
        if progress.done_files == 4 and not killed:
            killed.extend(workers(cluster.head))
            killed[0].kill()

    report = small_archive.index([subtitled[0]], ray=cluster.address, progress=kill)
    assert killed and (report, content(small_archive)) == subtitled[1:] and small_archive.check() == []


def test_a_node_that_joins_finishes_the_work_of_one_that_is_lost(subtitled, small_archive):
    with local_ray(cores=0) as cluster:
        first, nodes = cluster.add_node(cores=1), []
        wait_until_joined(cluster, first)

        def change_nodes(progress):
            if progress.done_files == 2 and not nodes:
                nodes.append(cluster.add_node(cores=1))
            if progress.done_files == 4:
                kill_node(first)

        report = small_archive.index([subtitled[0]], ray=cluster.address, progress=change_nodes)
    assert (report, content(small_archive)) == subtitled[1:] and small_archive.check() == []


def wait_until_joined(cluster, node):
    with ray.init(cluster.address):
        while not ray.cluster_resources().get("CPU"):
            assert node.poll() is None
            time.sleep(0.1)


def test_an_upgrade_reads_the_videos_there_and_equals_a_new_archive(
    cluster, small_archive, small_models, other_siglip, videos, tmp_path
):
    for seed in range(3):
        clip(videos / f"{seed}.mp4", seed, (0, 1, f"film {seed}"))
    small_archive.index([videos])
    settings, seen = small_models | {"picture_model": other_siglip}, set()
    with Archive(tmp_path / "new", **settings) as new, Archive(small_archive.path, **settings) as old:
        new.index([videos])
        assert content(old) != content(new)
        before = set(workers(cluster.head))
        report = old.upgrade(ray=cluster.address, progress=lambda _: seen.update(workers(cluster.head)))
        assert [file.action for file in report] == ["indexed"] * 3 and seen - before
        assert content(old) == content(new) and old.upgrade().steps == old.check() == []


def test_a_path_that_a_worker_cannot_see_is_named_and_tried_again(cluster, small_archive, videos):
    """On one machine, the file has to go between the scan here and the worker's look at it."""
    path = clip(videos / "a.mp4", 1)

    def hide(progress):
        if not progress.done_files:
            path.rename(videos / "away")

    (file,) = small_archive.index([path], ray=cluster.address, progress=hide)
    assert file.status == "failed" and f"worker on {socket.gethostname()} cannot read it" in file.cause
    (videos / "away").rename(path)
    assert small_archive.index([path]).ok


def test_the_workers_read_the_screen_with_the_model_that_is_named(cluster, small_models, videos, tmp_path):
    (empty := tmp_path / "own").mkdir()
    write(videos / "a.mp4", lettered(footage(("coffee", 2)), "Ottoline Marchbanks", 0, 2), rate=RATE)
    archive = Archive(tmp_path / "a", screen_model=str(empty), **small_models)
    with archive, pytest.raises(ModelError, match=r"Ray worker on .* must hold one file named like"):
        archive.index([videos], ray=cluster.address)


def test_a_wrong_address_is_a_clear_error(small_archive, videos):
    with socket.socket() as closed, pytest.raises(StoryreelError, match="cannot be reached"):
        closed.bind(("127.0.0.1", 0))
        small_archive.index([clip(videos / "a.mp4", 1)], ray=f"127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(UsageError, match="HOST:PORT"):
        small_archive.index([videos], ray="local")


def test_gpus_are_asked_for_where_they_exist_and_every_core_is_used():
    sizes = [{"CPU": 20}, {"CPU": 15, "GPU": 2}, {}]
    nodes = [{"NodeID": str(number), "Resources": each} for number, each in enumerate(sizes)]
    posts = [(post.node, post.cores, post.gpus) for node in nodes for post in posts_on(node, True)]
    assert posts == [("0", 6, 0), ("0", 7, 0), ("0", 7, 0), ("1", 7, 1), ("1", 8, 1)]
    assert not any(post.gpus for node in nodes for post in posts_on(node, False))


def test_the_manual_starts_ray_with_the_file_that_keeps_it_from_the_clouds():
    name, text = NOT_IN_A_CLOUD
    assert f"echo '{text}' > ~/{name}" in (Path(__file__).parents[1] / "docs/scale.md").read_text()
