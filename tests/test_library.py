"""A library that keeps changing, and the archive folder's own life."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from media import clip
from released import as_released

from storyreel import Archive, ArchiveError, InputError, UsageError
from storyreel.indexer.analysis import Analyser


def actions(report):
    return {os.path.basename(file.path): (file.status, file.action) for file in report}


def found(archive, words):
    return [each.path.name for each in archive.search(f'"{words}"')]


@pytest.fixture
def indexed(small_archive, videos):
    for seed, name in enumerate("abc"):
        clip(videos / f"{name}.mp4", seed, (0, 1, f"spoken in film {name}{name}{name}"))
    assert small_archive.index([videos]).ok
    return small_archive


def test_a_second_run_skips_what_is_done_and_loads_no_model(indexed, videos, small_models):
    script = f"""
import sys
from storyreel import Archive
report = Archive({str(indexed.path)!r}, cache_dir={small_models["cache_dir"]!r}).index([{str(videos)!r}])
print([file.action for file in report], [name for name in ("openvino", "torch", "av", "faiss") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == f"{['unchanged'] * 3} []"


def test_nothing_is_written_beside_the_videos(indexed, videos):
    assert sorted(path.name for path in videos.iterdir()) == [
        f"{name}.{suffix}" for name in "abc" for suffix in ("mp4", "srt")
    ]


def test_a_changed_file_replaces_its_old_content(indexed, videos):
    old = indexed.search('"aaa"')[0]
    clip(videos / "a.mp4", 9, (0, 1, "quite new"), seconds=2)
    assert actions(indexed.index([videos]))["a.mp4"] == ("done", "indexed")
    assert (found(indexed, "aaa"), found(indexed, "quite new")) == ([], ["a.mp4"])
    assert not old.thumbnail.exists() and indexed.check() == []


def test_a_file_that_goes_bad_keeps_what_was_indexed(indexed, videos, monkeypatch):
    whole = (videos / "a.mp4").read_bytes()
    (videos / "a.mp4").write_bytes(whole[:100])
    assert actions(indexed.index([videos]))["a.mp4"] == ("failed", "none")
    assert found(indexed, "aaa") == ["a.mp4"]
    (videos / "a.mp4").write_bytes(whole)
    monkeypatch.delattr(Analyser, "_run")
    assert indexed.index([videos]).ok


def test_moved_swapped_and_touched_files_are_not_analysed_again(indexed, videos, tmp_path, monkeypatch):
    (tmp_path / "list.csv").write_text("file,title\nc.mp4,Kept\n")
    indexed.index(catalog=tmp_path / "list.csv")
    ids = {name: indexed.video(f"{name}.mp4").id for name in "abc"}
    monkeypatch.delattr(Analyser, "_run")
    (tmp_path / "elsewhere").mkdir()
    for old, new in (("a", "x"), ("b", "a"), ("x", "b"), ("c", "../elsewhere/d")):
        for suffix in (".mp4", ".srt"):
            (videos / f"{old}{suffix}").rename(videos / f"{new}{suffix}")
    assert indexed.index([videos, tmp_path / "elsewhere"]).ok
    assert {os.path.basename(file.path): indexed.video(file.path).id for file in indexed.status()} == {
        "a.mp4": ids["b"],
        "b.mp4": ids["a"],
        "d.mp4": ids["c"],
    }
    assert indexed.video("d.mp4").metadata.title == "Kept" and found(indexed, "aaa") == ["b.mp4"]
    os.utime(videos / "a.mp4", (0, 0))
    assert actions(indexed.index([videos]))["a.mp4"] == ("done", "updated")


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_drive_that_is_not_mounted_goes_offline_and_comes_back(
    indexed, videos, tmp_path, monkeypatch, mount_point_stays
):
    monkeypatch.delattr(Analyser, "_run")
    videos.rename(tmp_path / "away")
    if mount_point_stays:
        videos.mkdir()
    assert [file.status for file in indexed.index([videos])] == ["offline"] * 3
    assert indexed.video(videos / "a.mp4").status == "offline" and found(indexed, "aaa") == ["a.mp4"]
    (tmp_path / "away").replace(videos)
    assert [file.status for file in indexed.index([videos])] == ["done"] * 3


def test_a_result_names_a_copy_that_is_there_and_inside_the_filter(indexed, videos):
    (videos / "z").mkdir()
    shutil.copy(videos / "a.mp4", videos / "z" / "copy.mp4")
    indexed.index([videos])
    assert [each.path.name for each in indexed.search('"aaa"', folder=videos / "z")] == ["copy.mp4"]
    (videos / "a.mp4").unlink()
    indexed.index([videos])
    assert found(indexed, "aaa") == ["copy.mp4"]


def test_hidden_files_and_link_loops_are_passed_over(small_archive, videos, tmp_path, monkeypatch):
    for seed, name in enumerate(
        [
            "a.MP4",
            ".hidden.mp4",
            "._a.mp4",
            ".trash/b.mp4",
            "@eaDir/c.mp4",
            "locked/d.mp4",
            "sub/e.mp4",
            "../outside/f.mp4",
        ]
    ):
        clip(videos / name, seed)
    for name, target in (
        ("sub/loop", videos),
        ("alias", videos / "sub"),
        ("linked", tmp_path / "outside"),
        ("self", videos / "self"),
    ):
        (videos / name).symlink_to(target)
    os.mkfifo(videos / "pipe.mp4")
    scandir = os.scandir

    def guarded(path):  # Permissions do not bind root, who runs CI.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    report = {os.path.relpath(file.path, videos): file.cause for file in small_archive.index([videos])}
    assert report == {
        "a.MP4": "",
        "sub/e.mp4": "",
        "linked/f.mp4": "",
        "locked": "the folder cannot be read: Permission denied",
    }


BINS = [
    *("$Recycle.Bin/S-1-5-21", "RECYCLER", "@Recycle", "#Recycle", "#snapshot/GMT-2024.01.01", "~snapshot/hourly.0"),
    *("@Recently-Snapshot/GMT+01_2024-01-01_0000", ".zfs/snapshot/daily", "@EADIR", "share/Network Trash Folder"),
    *("TrashBox", "@GMT-2024.01.01-00.00.00", "system volume information"),
]


def test_recycle_bins_and_snapshots_are_passed_over_unless_named(small_archive, videos):
    kept = ["Recycled/a.mp4", "recycling/b.mp4", "snapshots/c.mp4"]
    for seed, name in enumerate([*kept, *(f"{folder}/d.mp4" for folder in BINS)]):
        clip(videos / name, seed)
    assert [file.path for file in small_archive.index([videos])] == [str(videos / name) for name in kept]
    assert len(small_archive.index([videos / "#snapshot"]).files) == 1
    small_archive.index([videos])
    assert len(small_archive.status()) == 4


def test_what_the_first_release_found_in_bins_and_snapshots_is_dropped(indexed, videos, monkeypatch):
    for folder in ("#snapshot", "@Recently-Snapshot"):
        (videos / folder).mkdir()
        shutil.copy(videos / "a.mp4", videos / folder)
    clip(videos / "@Recycle" / "deleted.mp4", 7, (0, 1, "thrown away"))
    indexed.index([videos / folder for folder in ("#snapshot", "@Recently-Snapshot", "@Recycle")])
    shutil.rmtree(videos / "@Recently-Snapshot")
    as_released(indexed)
    assert indexed.search('"aaa"')[0].path.parent.name == "#snapshot"
    monkeypatch.delattr(Analyser, "_run")
    report = indexed.index([videos])
    assert actions(report) == {f"{name}.mp4": ("done", "unchanged") for name in "abc"}
    assert report.notices[0].startswith("3 dropped") and "deleted.mp4" in report.notices[0]
    (moment,) = indexed.search('"aaa"')
    assert moment.path == indexed.source(moment.video_id).path == videos / "a.mp4"
    assert found(indexed, "thrown away") == [] and len(indexed.status()) == 3 and indexed.check() == []


def test_remove_takes_a_video_out_of_everything(indexed, videos):
    moment = indexed.search('"bbb"')[0]
    assert indexed.remove(videos / "b.mp4") == [str(videos / "b.mp4")]
    assert {each.path.name for each in (*indexed.search("spoken"), *indexed.links("a.mp4", 0))} == {"a.mp4", "c.mp4"}
    assert not moment.thumbnail.exists() and (videos / "b.mp4").exists() and indexed.check() == []
    assert not [file for file in indexed.path.rglob("*") if file.is_file() and b"film bbb" in file.read_bytes()]
    with pytest.raises(UsageError, match=r"b.mp4 is not in the archive"):
        indexed.remove([videos / "a.mp4", videos / "b.mp4"])
    assert len(indexed.remove(videos)) == 2
    assert {file.status for file in indexed.status()} == {"removed"}
    assert indexed.search("spoken") == indexed.summarize("spoken").moments == []


def sql(statement):
    def run(path):
        with closing(sqlite3.connect(path / "archive.sqlite")) as connection, connection:
            connection.execute(statement)

    return run


def spoil_faiss(path):
    file = next(path.glob("derived/keyframes-*"))
    file.write_bytes(file.read_bytes()[:-40] + bytes(40))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: shutil.rmtree(path / "derived"),
        lambda path: next(path.glob("derived/passages-*")).write_bytes(b"junk"),
        spoil_faiss,
        lambda path: (path / "thumbnails/00/0000").mkdir(parents=True),
        sql("DELETE FROM keywords WHERE rowid >> 24 = 1"),
        sql("INSERT INTO keywords (rowid, stems, bridge) VALUES (999 << 24, 'ghost', '')"),
        sql("DELETE FROM keywords_data WHERE id > 10"),
        sql("INSERT INTO facets VALUES (1, 'tags', 'ghost')"),
        sql("DELETE FROM blocks WHERE video = 2 AND kind = 'passages'"),
        sql("UPDATE derived SET data = x'00' WHERE name = 'link model'"),
    ],
)
def test_check_finds_damage_and_repair_needs_no_video(indexed, videos, damage):
    def answers():
        return (
            indexed.search("spoken film"),
            indexed.search('"aaa"'),
            indexed.links("a.mp4", 0),
            indexed.search("x", tags="ghost"),
        )

    before = answers()
    assert indexed.check() == []
    indexed.close()
    shutil.rmtree(videos)
    damage(indexed.path)
    assert [problem for problem in indexed.check() if not problem.repaired]
    assert all(problem.repaired for problem in indexed.check(repair=True))
    assert indexed.check() == [] and answers() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: next(path.glob("thumbnails/*/*/0.jpg")).write_bytes(b""),
        sql("DELETE FROM blocks WHERE video = 1 AND kind = 'keyframes'"),
    ],
)
def test_lost_pictures_come_back_from_the_video(indexed, damage):
    damage(indexed.path)
    (problem,) = indexed.check(repair=True)
    assert not problem.repaired and "index --retry" in problem.cause
    assert [file.action for file in indexed.index(retry=True)] == ["indexed"]
    assert indexed.check() == []


@pytest.mark.parametrize("name", ["copy", "a ?#%é", os.fsdecode(b"\xe9") if sys.platform == "linux" else "e"])
def test_an_archive_works_after_it_is_moved(indexed, videos, tmp_path, small_models, name):
    before = indexed.search("spoken film")
    indexed.close()
    with Archive(shutil.move(indexed.path, tmp_path / name), **small_models) as moved:
        after = moved.search("spoken film")
        assert [(each.path, each.score) for each in after] == [(each.path, each.score) for each in before]
        assert all(each.thumbnail.is_file() and each.thumbnail.is_relative_to(tmp_path / name) for each in after)
        assert moved.index([videos]).ok


def test_an_archive_answers_with_its_own_weights_under_any_name(indexed, models, small_models, tmp_path):
    for other in (str(models.pictures.files.folder), "someone/else"):
        assert Archive(indexed.path, **small_models | {"picture_model": other}).search("film") == indexed.search("film")
    shutil.copytree(small_models["picture_model"], tmp_path / "same")
    assert found(Archive(indexed.path, **small_models | {"picture_model": str(tmp_path / "same")}), "aaa") == ["a.mp4"]


def test_a_newer_format_is_refused(indexed):
    sql("PRAGMA user_version = 99")(indexed.path)
    with pytest.raises(ArchiveError, match=r"format version 99.*upgrade storyreel"):
        Archive(indexed.path)


def test_a_damaged_database_is_named(indexed):
    indexed.close()
    (indexed.path / "archive.sqlite").write_bytes(b"junk" * 2000)
    with pytest.raises(ArchiveError, match=r"archive.sqlite is damaged"):
        Archive(indexed.path)


def test_no_archive_is_made_by_mistake(tmp_path, videos):
    archive = Archive(tmp_path / "typo")
    for call in (
        lambda: archive.search("x"),
        archive.status,
        archive.check,
        lambda: archive.remove("a"),
        lambda: archive.index(retry=True),
    ):
        with pytest.raises(ArchiveError, match="there is no archive at"):
            call()
    with pytest.raises(InputError, match="there are no videos in"):
        archive.index([videos])
    clip(videos / "a.mp4", 1)
    with pytest.raises(ArchiveError, match="holds other files"):
        Archive(videos).index([videos])
    assert not (tmp_path / "typo").exists() and len(list(videos.iterdir())) == 1


def test_settings_come_from_arguments_then_variables_then_the_file(indexed, monkeypatch):
    with (indexed.path / "settings.toml").open("a") as file:
        file.write('workers = 3\nlanguage = "de"\ndecoder_timeout = 7\n')
    monkeypatch.setenv("STORYREEL_WORKERS", "4")
    monkeypatch.setenv("STORYREEL_LANGUAGE", "fr")
    settings = Archive(indexed.path, workers=5).settings
    assert (settings.workers, settings.language, settings.decoder_timeout) == (5, "fr", 7)
    with (indexed.path / "settings.toml").open("a") as file:
        file.write("wrokers = 3\n")
    with pytest.raises(UsageError, match=r"settings.toml: setting wrokers: there is no such setting"):
        Archive(indexed.path)
