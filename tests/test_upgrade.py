"""Bringing an archive up to other models."""

import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from inside import rows
from media import Track, clip, pattern, spoken, write
from stored import content

from storyreel import Archive, UsageError
from storyreel.models.families.sentences import SentenceTransformers
from storyreel.tracks.pictures import PicturesTrack
from storyreel.workflows import upgrade as workflow

E5, WHISPER = "intfloat/e5-small-v2", "openai/whisper-base"
SAID = {
    "flood": "The river burst its banks and the streets are under water.",
    "vote": "Ballots were counted all night and the governor kept her seat.",
    "cake": "Whisk the eggs with sugar, then fold in the flour and bake it.",
    "match": "The striker headed the ball past the keeper into the net.",
}
ASKED = {
    "an inundated town": "flood",
    "election winner": "vote",
    "a dessert recipe": "cake",
    "scoring in football": "match",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory, small_models):
    root = tmp_path_factory.mktemp("upgrade")
    for seed, (name, words) in enumerate(SAID.items()):
        clip(root / "videos" / f"{name}.mp4", seed, (0, 1, words))
    with Archive(root / "archive", **small_models) as archive:
        archive.index([root / "videos"])
    return root


@pytest.fixture
def opened(library, tmp_path, small_models):
    folder, archives = shutil.copytree(library / "archive", tmp_path / "copy"), []
    yield (
        lambda path=folder, **settings: (
            archives.append(Archive(path, cache_dir=small_models["cache_dir"], **settings)) or archives[-1]
        )
    )
    for archive in archives:
        archive.close()


def answers(archive):
    """The pictures' model is random here, so only what rests on words counts."""
    found = {text: [each for each in archive.search(text) if "meaning of speech" in each.why] for text in ASKED}
    return {text: [(each.path.stem, each.score) for each in moments] for text, moments in found.items()}


def test_nothing_is_done_to_an_archive_that_is_up_to_date(opened):
    archive = opened()
    before = content(archive), rows(archive, "SELECT block FROM blocks")
    assert archive.upgrade().steps == archive.overview().upgrade == archive.video("vote.mp4").upgrade == []
    assert (content(archive), rows(archive, "SELECT block FROM blocks")) == before


def test_new_sentence_vectors_need_no_video_and_equal_those_of_a_new_archive(
    opened, library, tmp_path, small_models, monkeypatch
):
    with Archive(tmp_path / "new", **small_models, sentence_model=E5) as new:
        new.index([library / "videos"])
        expected = content(new), new.query("an inundated town", length=2).links
    monkeypatch.setattr("storyreel.indexer.analysis.Analyser", None)
    service, archive = opened(), opened(sentence_model=E5)
    before, file = answers(service), (archive.path / "archive.sqlite").read_bytes()
    (step,) = archive.upgrade(dry_run=True).steps
    assert (step.tracks, step.model, step.videos, step.needs_video) == (("speech", "screen", "metadata"), E5, 4, False)
    assert (archive.path / "archive.sqlite").read_bytes() == file and answers(archive) == before
    assert archive.upgrade().steps == [step] and content(archive) == expected[0]
    assert answers(service) == answers(archive) != before and archive.check() == []
    assert [[link.video_id for link in each] for each in service.query("an inundated town", length=2).links] == [
        [link.video_id for link in each] for each in expected[1]
    ]
    assert opened().video("vote.mp4").made_by["metadata"] == E5 and opened().upgrade().steps == []
    assert rows(archive, "SELECT count(*) FROM blocks WHERE kind = 'passages'") == [(0,)]


def test_questions_get_the_old_answers_until_the_switch_and_the_new_ones_after(opened, monkeypatch):
    monkeypatch.setattr(workflow, "COMMIT_SECONDS", 0)
    service, seen = opened(), []
    before = answers(service)
    opened(sentence_model=E5, workers=1).upgrade(progress=lambda state: seen.append(answers(service)))
    assert len(seen) > 2 and all(each == before for each in seen) and answers(service) != before


def test_an_interrupted_upgrade_goes_on_and_takes_in_what_changed_meanwhile(opened, videos, monkeypatch):
    def interrupt(state):
        if state.done_files:
            raise KeyboardInterrupt

    before = answers(opened())
    with pytest.raises(KeyboardInterrupt):
        opened(sentence_model=E5, workers=1).upgrade(progress=interrupt)
    archive = opened()
    assert answers(archive) == before and archive.check() == [] and archive.upgrade(dry_run=True).steps[0].videos == 2
    (videos / "titles.csv").write_text(
        "file,title\n" + "".join(f"{name}.mp4,A film of a {name}\n" for name in ("flood", "vote", "cake", "match"))
    )
    report = archive.index(
        [clip(videos / "new.mp4", 9, (0, 1, "Snow closed the pass."))], catalog=videos / "titles.csv"
    )
    assert report.ok and f"storyreel upgrade --sentence-model {E5}" in report.notices[-1]
    assert archive.upgrade().steps[0].videos == 5 and archive.check() == [] and archive.upgrade().steps == []
    assert archive.search("a blizzard on a mountain road")[0].path.stem == "new"


def test_a_space_changes_only_once_every_video_has_its_vectors(opened):
    archive = opened(sentence_model=E5)
    before = answers(archive)
    assert "3 have none yet" in archive.upgrade(videos="vote.mp4").notices[0] and answers(archive) == before
    assert archive.upgrade(tracks="pictures").steps == [] and archive.upgrade().steps[0].videos == 3
    assert answers(archive) != before
    with pytest.raises(UsageError, match="no track 'speach'; there are pictures, speech"):
        archive.upgrade(tracks=["speach"])


def test_new_pictures_come_from_the_file_or_from_the_thumbnails_of_an_offline_video(
    videos, tmp_path, small_models, other_siglip
):
    here, away = clip(videos / "here.mp4", 1), clip(videos / "away.mp4", 2)
    settings = small_models | {"picture_model": other_siglip}
    with Archive(tmp_path / "new", **settings) as new, Archive(tmp_path / "old", **small_models) as old:
        new.index([videos]), old.index([videos])
        expected = content(new)
    away.rename(tmp_path / "away.mp4")
    with Archive(tmp_path / "old", **settings) as archive:
        report = archive.upgrade()
        assert [(step.needs_video, step.videos, step.offline) for step in report.steps] == [(False, 2, 0), (True, 1, 1)]
        assert [(file.status, file.action) for file in report] == [
            ("offline", "none"),
            ("done", "indexed"),
        ] and report.ok
        assert content(archive)[str(here)] == expected[str(here)] and archive.check() == []
        assert archive.video(away).made_by["pictures"] == f"{other_siglip}, from thumbnails"
        assert archive.search(image=archive.thumbnail(archive.video(away).id, 0))[0].path == away
        (tmp_path / "away.mp4").rename(away)
        assert [file.path for file in archive.upgrade()] == [str(away)] and content(archive) == expected


def test_another_recogniser_hears_again_but_never_over_subtitles(
    small_archive, small_models, videos, tmp_path, monkeypatch
):
    voice = [Track({0: spoken("The river flooded the old town.")})]
    heard, titled = (
        write(videos / f"{name}.mp4", pattern(seed) * 4, rate=5, tracks=voice) for seed, name in enumerate("ab")
    )
    titled.with_suffix(".srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nWritten by a person\n")
    small_archive.index([videos])
    rows(small_archive, "UPDATE tracks SET made_by = 'an older one' WHERE track = 'speech'")
    rows(small_archive, "UPDATE observations SET text = 'misheard'")
    monkeypatch.setattr(PicturesTrack, "observer", None)
    with Archive(small_archive.path, **small_models, speech_model=WHISPER) as archive:
        report = archive.index([videos])
        assert f"storyreel upgrade --speech-model {WHISPER}" in report.notices[0]
        assert (
            archive.video(heard).made_by["speech"] == "an older one"
            and archive.video(heard).upgrade[0].model == WHISPER
        )
        assert [file.path for file in archive.upgrade()] == [str(heard)]
    with Archive(small_archive.path, **small_models) as archive:
        assert [archive.video(each).made_by["speech"] for each in (heard, titled)] == [WHISPER, "subtitles"]
        assert "river" in archive.video(heard).transcript[0].text and archive.upgrade().steps == []
        assert [line.text for line in archive.video(titled).transcript] == ["Written by a person"]


def test_the_command_plans_upgrades_and_shows_what_made_each_track(opened, storyreel, small_models):
    def said(*arguments):
        done = storyreel(*arguments, "--archive", opened().path, STORYREEL_CACHE_DIR=small_models["cache_dir"])
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert f"4 videos with {E5}, from what is stored (under a minute)" in said(
        "upgrade", "--dry-run", "--sentence-model", E5
    )
    assert "`storyreel upgrade` would make" in said("status", "--sentence-model", E5)
    assert json.loads(said("upgrade", "--sentence-model", E5, "--json"))["steps"][0]["videos"] == 4
    assert f"metadata  {E5} (4 videos)" in said("status") and said("upgrade") == "Everything is up to date.\n"
    assert f"speech: subtitles; screen: PP-OCRv6-small; metadata: {E5}" in said("show", "vote.mp4")


KILLED_AT_A_COMMIT = """
import itertools, os, signal, sqlite3, sys
from storyreel import Archive

connect, commits = sqlite3.connect, itertools.count(1)

def fragile(*arguments, **options):
    connection = connect(*arguments, **options)
    dies = lambda statement: "COMMIT" in statement and next(commits) == int(sys.argv[4])
    connection.set_trace_callback(lambda statement: dies(statement) and os.kill(os.getpid(), signal.SIGKILL))
    return connection

sqlite3.connect = fragile
Archive(sys.argv[1], cache_dir=sys.argv[2], sentence_model=sys.argv[3]).upgrade()
"""


@pytest.mark.parametrize("commit", [1, 3, 5, 7, 8, 10])
def test_a_kill_leaves_the_old_answers_or_the_new_and_the_next_run_finishes(opened, small_models, commit):
    before = answers(archive := opened())
    command = [sys.executable, "-c", KILLED_AT_A_COMMIT, archive.path, small_models["cache_dir"], E5, str(commit)]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    meanwhile = answers(archive)
    assert opened().upgrade().ok and archive.check() == []
    assert meanwhile in (before, after := answers(archive)) and after != before
    assert rows(archive, "SELECT state, count(*) FROM spaces GROUP BY state") == [("active", 2)]


def test_e5_gets_its_prompts_and_thresholds_of_its_own(small_models):
    from sentence_transformers import SentenceTransformer

    from storyreel.core.settings import Settings
    from storyreel.models.loading import Models

    encoder = Models(Settings(sentence_model=E5, cache_dir=small_models["cache_dir"])).sentences
    assert isinstance(encoder, SentenceTransformers)
    reference = SentenceTransformer(str(encoder.files.folder), device="cpu")
    said, asked = list(SAID.values()), [*ASKED, "a violin concerto", "income tax", "qwfp zxcv"]
    raw = (
        reference.encode([f"query: {each}" for each in asked])
        @ reference.encode([f"passage: {each}" for each in said]).T
    )
    assert raw.min() > 0.6  # On MiniLM's scale, every one of these would be a clear match.
    strengths = encoder.space.calibration.query.strength(
        np.stack(list(map(encoder.query, asked))) @ encoder.encode(said).T
    )
    is_right = np.eye(len(asked), len(said), dtype=bool)
    assert (strengths[:4].argmax(axis=1) == raw[:4].argmax(axis=1)).all() and (strengths[~is_right] < 0).all()
    assert (strengths[is_right] > 0).sum() >= 2 and strengths[is_right].min() > strengths[~is_right].max()
