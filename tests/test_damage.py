"""Bytes of the archive that have gone bad on the disk."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from media import clip

from storyreel import Archive, ArchiveError
from storyreel.export.json_text import as_json


@pytest.fixture(scope="module")
def whole(tmp_path_factory, small_models):
    root = tmp_path_factory.mktemp("damage")
    for seed, name in enumerate("abc"):
        cues = [(n / 100, (n + 1) / 100, f"storm {name}{n} over harbour number {n * seed}.") for n in range(99)]
        clip(root / "videos" / f"{name}.mp4", seed, *cues)
    with Archive(root / "archive", **small_models) as archive:
        archive.index([root / "videos"])
    return archive.path


@pytest.fixture
def copy(whole, tmp_path, small_models):
    with Archive(shutil.copytree(whole, tmp_path / "copy"), **small_models) as archive:
        yield archive


def answers(archive):
    """Raises if there is an Infinity or a NaN among them."""
    found = archive.query("a storm", length=2), archive.search('"storm b7"', min_duration=0), archive.links("a.mp4", 0)
    return json.loads(as_json(found), parse_constant=pytest.fail)


def database(archive):
    archive.close()
    return closing(sqlite3.connect(archive.path / "archive.sqlite", isolation_level=None))


def spoil_vector(archive, kind, value):
    with database(archive) as connection:
        block, data = connection.execute("SELECT block, data FROM blocks WHERE kind = ?", (kind,)).fetchone()
        spoilt = np.full(8, value, "<f2").tobytes() + data[16:]
        connection.execute("UPDATE blocks SET data = ? WHERE block = ?", (spoilt, block))
    shutil.rmtree(archive.path / "derived")


@pytest.mark.parametrize("value", [np.inf, np.nan, 60_000])
def test_a_damaged_picture_vector_makes_its_file_partial_and_a_retry_mends_it(copy, value):
    before = answers(copy)
    spoil_vector(copy, "keyframes", value)
    assert answers(copy)
    (left,) = (problem for problem in copy.check(repair=True) if not problem.repaired)
    assert "vectors of its pictures are lost or damaged" in left.cause and copy.check() == [left]
    assert sorted(file.status for file in copy.status()) == ["done", "done", "partial"]
    assert [file.action for file in copy.index(retry=True)] == ["indexed"]
    assert copy.check() == [] and answers(copy)[:2] == before[:2]


@pytest.mark.parametrize("kind", ["passages", "segment_pictures", "video_speech"])
def test_a_damaged_vector_that_is_derived_is_repaired(copy, kind):
    before = answers(copy)
    spoil_vector(copy, kind, np.inf)
    assert answers(copy) and all(problem.repaired for problem in copy.check(repair=True))
    assert copy.check() == [] and answers(copy) == before


def test_damaged_link_rows_give_the_same_links_and_are_repaired(copy):
    before = answers(copy)
    with database(copy) as connection:
        block, data = connection.execute("SELECT block, data FROM blocks WHERE kind GLOB 'links*'").fetchone()
        spoilt = data[:32] + np.full(8, np.inf, "<f2").tobytes() + data[48:]
        connection.execute("UPDATE blocks SET data = ? WHERE block = ?", (spoilt, block))
    assert answers(copy) == before and [problem.repaired for problem in copy.check(repair=True)] == [True]


def test_a_damaged_shard_gives_no_infinity_and_is_repaired(copy):
    before = answers(copy)
    copy.close()
    for file in copy.path.glob("derived/*.faiss"):
        file.write_bytes(file.read_bytes()[:-16] + np.full(8, np.inf, "<f2").tobytes())
    assert answers(copy) and (problems := copy.check(repair=True)) and all(each.repaired for each in problems)
    assert answers(copy) == before


def zero_page(archive, table, which):
    with database(archive) as connection:
        pages = [page for (page,) in connection.execute("SELECT pageno FROM dbstat WHERE name = ?", (table,))]
    with (archive.path / "archive.sqlite").open("r+b") as file:
        file.seek((pages[which] - 1) * 4096)
        file.write(bytes(4096))


@pytest.mark.parametrize("which", [0, -1])
@pytest.mark.parametrize(
    "table",
    [
        *(f"keywords_{part}" for part in ("data", "idx", "content", "docsize", "config")),
        *("facets", "facets_by_value", "derived", "files_by_video", "blocks_by_kind", "changes"),
    ],
)
def test_a_zeroed_page_of_anything_derived_is_rebuilt(copy, small_models, table, which):
    before = answers(copy)
    zero_page(copy, table, which)
    with Archive(copy.path, **small_models) as meanwhile:
        try:
            assert answers(meanwhile) == before
        except ArchiveError as error:
            assert "check --repair" in str(error) and "backup" not in str(error)
        assert "is damaged" in copy.check()[0].cause
        assert all(problem.repaired for problem in copy.check(repair=True))
        assert copy.check() == [] and answers(copy) == answers(meanwhile) == before


def test_a_zeroed_page_of_vectors_costs_no_more_than_a_retry(copy):
    before = answers(copy)
    zero_page(copy, "blocks", 2)
    copy.check(repair=True)
    copy.index(retry=True)
    assert copy.check() == [] and answers(copy)[:2] == before[:2]


def test_a_zeroed_page_of_the_records_asks_for_a_backup_and_nothing_is_changed(copy):
    zero_page(copy, "documents", -1)
    before = (copy.path / "archive.sqlite").read_bytes()
    with pytest.raises(ArchiveError, match="damaged in its documents; restore it from a backup"):
        copy.check(repair=True)
    copy.close()
    assert (copy.path / "archive.sqlite").read_bytes() == before


def test_words_that_another_process_wrote_are_not_taken_for_damage(copy, small_models):
    copy.search('"storm b7"')
    with Archive(copy.path, **small_models) as other:
        other.remove(other.status()[0].path)
    assert copy.check() == []
