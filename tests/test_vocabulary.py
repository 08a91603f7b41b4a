"""The kept list of stems, against the keyword index's own."""

import numpy as np
import pytest
from inside import folder_of
from planted import finish, plant

from storyreel import Archive
from storyreel.store.backends.sqlite import vocabulary
from storyreel.store.reader import reading


@pytest.fixture
def kept(small_archive, monkeypatch):
    monkeypatch.setattr(vocabulary, "LEAST_PASSAGES", 2)
    monkeypatch.setattr(vocabulary, "MOST_CHANGED_VIDEOS", 2)
    say(small_archive, "a", "Zeppelins over Ωmega harbour", "東京 at night")
    finish(small_archive)
    return small_archive


def say(archive, name, *lines):
    plant(archive, f"/{name}.mp4", speech=np.ones((len(lines), 384)), words=list(lines))


def stems(archive):
    with reading(folder_of(archive)) as reader:
        return reader.vocabulary()


def in_the_index(archive):
    with folder_of(archive).database.read() as connection:
        return vocabulary.read_afresh(connection).stems


def test_it_follows_commits_without_going_through_the_index(kept, monkeypatch):
    for name in ("Sterling", "Grealish", "Saka", "Rashford"):
        say(kept, name, f"{name} scores")
        expected = in_the_index(kept)
        with monkeypatch.context() as patch, Archive(kept.path) as another:
            patch.delattr(vocabulary, "read_afresh")
            assert stems(kept) == expected
            assert name not in ("Sterling", "Grealish") or stems(another) == expected
    with Archive(kept.path) as far_behind:
        assert stems(far_behind) == expected and "rashford" in expected


def test_a_removed_video_leaves_no_stem_in_it(kept):
    say(kept, "b", "other words", "and more of them")
    kept.remove("/a.mp4")
    assert not any(b"zeppelin" in file.read_bytes() for file in kept.path.glob("archive.sqlite*"))
    with folder_of(kept).database.read() as connection:
        assert vocabulary.saved(connection).stems == in_the_index(kept)
