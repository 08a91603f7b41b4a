"""The link table and the model, while the archive changes."""

import threading

import numpy as np
import pytest
from inside import folder_of, workspace_of
from media import clip
from planted import finish, plant

from storyreel import Archive
from storyreel.core.threads import FairLock
from storyreel.indexer.analysis import Analyser
from storyreel.linker import table
from storyreel.linker.table import LinkTable, load_table
from storyreel.store.reader import reading
from storyreel.workflows import relink
from storyreel.workflows.upkeep import update_derived

PATIENCE_SECONDS = 120


def plant_at_random(archive, name, seed):
    random = np.random.default_rng(seed)
    count = random.integers(1, 5)
    words = [" ".join(f"word{n}" for n in random.integers(40, size=6)) for _ in range(count)]
    plant(archive, f"/{name}.mp4", random.normal(size=(count, 768)), random.normal(size=(count, 384)), words)


@pytest.fixture
def fitted(archive):
    for seed in range(30):
        plant_at_random(archive, seed, seed)
    finish(archive)
    return archive


def places(archive):
    return [(link.path, link.start, link.score) for link in archive.links("/0.mp4", 5, limit=20)]


def as_read_afresh(archive):
    with Archive(archive.path) as other:
        return places(other)


def test_a_table_that_follows_the_commits_is_the_one_that_is_read_afresh(fitted, monkeypatch):
    random, names = np.random.default_rng(0), set(range(1, 30))
    places(fitted)
    for step in range(12):
        for _ in range(random.integers(1, 4)):
            if (name := int(random.integers(1, 36))) in names and random.random() < 0.4:
                relink.Writer(folder_of(fitted)).forget_files([f"/{name}.mp4"])
                names.remove(name)
            else:
                plant_at_random(fitted, name, 100 * step + name)
                names.add(name)
        with monkeypatch.context() as patch:
            patch.delattr(LinkTable, "read")
            followed = places(fitted)
        assert followed == as_read_afresh(fitted)


def test_a_question_that_began_before_a_commit_keeps_its_own_state(fitted):
    with reading(folder_of(fitted)) as early:
        size = load_table(early).size
        plant_at_random(fitted, "new", 99)
        with reading(folder_of(fitted)) as late:
            assert load_table(late).size > size == load_table(early).size


def test_answers_go_on_with_the_old_model_while_a_large_table_is_read(fitted, monkeypatch):
    may_read, is_read, read_aside = threading.Event(), threading.Event(), table.read_aside
    monkeypatch.setattr(table, "PROMPT_ROWS", 10)
    monkeypatch.setattr(table, "read_aside", lambda *given: (may_read.wait(), read_aside(*given), is_read.set()))
    places(fitted)
    for seed in range(30, 45):
        plant_at_random(fitted, seed, seed)
    before = as_read_afresh(fitted)
    finish(fitted)
    assert places(fitted) == before != as_read_afresh(fitted)
    may_read.set()
    assert is_read.wait(PATIENCE_SECONDS) and places(fitted) == as_read_afresh(fitted)


def test_videos_that_come_during_a_refit_have_their_rows_before_the_switch(fitted, monkeypatch):
    coming, link_rows = [30, 31], relink.link_rows

    def with_a_commit(*given):
        if coming:
            plant_at_random(fitted, seed := coming.pop(), seed)
        return link_rows(*given)

    monkeypatch.setattr(relink, "link_rows", with_a_commit)
    relink.Relinking(workspace_of(fitted)).prepare()
    with reading(folder_of(fitted)) as reader:
        assert len(reader.live_videos()) == 32 and reader.links.videos_without_rows(spare=True) == []


def test_a_refit_that_is_cut_short_leaves_the_old_model_whole(fitted, monkeypatch):
    before = places(fitted)
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr(relink.Writer, "switch_link_model")
        update_derived(workspace_of(fitted), refit=True)
    assert as_read_afresh(fitted) == before and fitted.check() == []
    update_derived(workspace_of(fitted), refit=True)
    with folder_of(fitted).database.read() as connection:
        assert connection.execute("SELECT count(*) FROM blocks WHERE kind GLOB 'links*'").fetchone() == (30,)


def test_files_are_indexed_while_a_refit_is_under_way(small_models, videos, tmp_path, monkeypatch):
    for seed in range(8):
        clip(videos / f"{seed}.mp4", seed)
    is_fitting, all_begun, begun, waits = threading.Event(), threading.Event(), [], []
    identify, fit_apart = Analyser.identify, relink.fit_apart

    def note_file(*arguments):
        begun.append(1)
        if len(begun) == 8:
            waits.append(is_fitting.wait(PATIENCE_SECONDS))
            all_begun.set()
        return identify(*arguments)

    def fit_slowly(sample):
        is_fitting.set()
        waits.append(all_begun.wait(PATIENCE_SECONDS))
        return fit_apart(sample)

    monkeypatch.setattr("storyreel.indexer.run.UPKEEP_SECONDS", 0)
    monkeypatch.setattr(Analyser, "identify", note_file)
    monkeypatch.setattr(relink, "fit_apart", fit_slowly)
    with Archive(tmp_path / "a", **small_models, workers=1) as archive:
        assert [file.status for file in archive.index([videos], speech=False)] == ["done"] * 8
        assert all(waits) and archive.check() == [] and len(archive.links("0.mp4", 0)) > 3


def test_a_waiting_commit_comes_between_two_batches():
    lock, order = FairLock(), []

    def commit():
        with lock:
            order.append("commit")

    with lock:
        (waiter := threading.Thread(target=commit)).start()
        while not lock._turnstile.locked():
            waiter.join(0.001)
    with lock:
        order.append("next batch")
    waiter.join()
    assert order == ["commit", "next batch"]
