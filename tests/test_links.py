"""Links through the archive: on planted subjects, and on real pictures and words."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from inside import folder_of
from media import clip, film, scene
from planted import finish, plant

from storyreel import Archive, UsageError
from storyreel.core.vectors import unit
from storyreel.store.reader import reading
from storyreel.tracks.picture_search import strengths_of

SUBJECTS = ["harbour", "orchard", "tunnel", "glacier", "circus", "library", "volcano", "stadium"]


def plant_subject(archive, folder, subject, number, segments=3):
    """A subject's pictures and speech have no direction in common. `folder` says which modalities the video has."""
    own = np.random.default_rng([SUBJECTS.index(subject), number])
    pictures, speech = (
        unit(
            np.random.default_rng([SUBJECTS.index(subject), width]).normal(size=width)
            + own.normal(size=width)
            + own.normal(size=(segments, width))
        )
        for width in (768, 384)
    )
    words = [" ".join(f"{subject}{n}" for n in own.integers(12, size=6)) for _ in range(segments)]
    plant(
        archive,
        f"/{folder}/{subject}-{number}.mp4",
        None if folder == "sound" else pictures,
        None if folder == "silent" else speech,
        words,
    )


def fill(archive, order=SUBJECTS):
    for subject in order:
        for number, folder in enumerate(["whole"] * 8 + ["silent", "sound"]):
            plant_subject(archive, folder, subject, number)
    finish(archive)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    with Archive(tmp_path_factory.mktemp("links") / "a") as archive:
        fill(archive)
        yield archive


@pytest.fixture
def copy(planted, tmp_path):
    with Archive(shutil.copytree(planted.path, tmp_path / "copy")) as archive:
        yield archive


def subjects(links):
    return Counter(link.path.stem.partition("-")[0] for link in links)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "bidnn"},
        {"method": "tfidf"},
        {"method": "bilda", "direction": "speech-speech"},
        {"method": "bilda"},
    ],
)
def test_links_lead_to_the_same_subject_in_other_videos(planted, options):
    right = 0
    for subject in SUBJECTS:
        links = planted.links(f"/whole/{subject}-0.mp4", 45, **options)
        assert len(links) == 10 and f"{subject}-0" not in {link.path.stem for link in links}
        assert all(link.reason and link.kind for link in links)
        right += subjects(links)[subject]
    assert right >= (55 if options.get("method") == "bilda" else 78)


@pytest.mark.parametrize("method", ["default", "bidnn"])
def test_a_silent_anchor_finds_sound_only_targets_and_the_reverse(planted, method):
    for subject in SUBJECTS:
        heard = planted.links(f"/silent/{subject}-8.mp4", 45, limit=1, folder="/sound", method=method)
        seen = planted.links(f"/sound/{subject}-9.mp4", 45, limit=1, folder="/silent", method=method)
        assert subjects(heard) == subjects(seen) == {subject: 1}
        assert (heard[0].kind, seen[0].kind) == ("says what is shown", "shows what is said")
    assert planted.links("/silent/harbour-8.mp4", 45, method="tfidf") == []


def test_diversity_spreads_links_over_more_videos(planted):
    def videos(diversity):
        return sum(
            len({link.path for link in planted.links(f"/whole/{each}-0.mp4", 45, limit=6, diversity=diversity)})
            for each in SUBJECTS
        )

    assert videos(0) < videos(1) and videos(1) >= 44


def test_an_anchor_is_a_time_or_a_range_of_a_programme(copy):
    with reading(folder_of(copy)) as reader:
        parts = [reader.number(copy.video(f"/whole/{each}-7.mp4").id) for each in SUBJECTS[:4]]
        pictures = np.vstack([reader.block(video, "keyframes") for video in parts]).astype(np.float32)
    plant(copy, "/programme.mp4", unit(pictures + unit(np.random.default_rng(0).normal(size=pictures.shape))))
    assert [subjects(copy.links("/programme.mp4", 90 * n + 45, limit=3)) for n in range(4)] == [
        {each: 3} for each in SUBJECTS[:4]
    ]
    assert subjects(copy.links("/programme.mp4", (100, 260), limit=30)).keys() == set(SUBJECTS[1:3])
    for at in (-1, 400, (50, 40)):
        with pytest.raises(UsageError, match=r"runs from 0 to 6:00\.0"):
            copy.links("/programme.mp4", at)


def token(archive):
    with reading(folder_of(archive)) as reader:
        return reader.links.token()


def test_new_videos_link_at_once_and_the_model_refits_when_the_archive_has_grown(copy, monkeypatch):
    fitted = token(copy)
    plant_subject(copy, "whole", "circus", 20)
    with monkeypatch.context() as patch:
        patch.delattr("storyreel.workflows.relink.fit_apart")
        before_upkeep = copy.links("/whole/circus-20.mp4", 5)
        assert subjects(before_upkeep) == {"circus": 10}
        assert "circus-20" in {link.path.stem for link in copy.links("/whole/circus-0.mp4", 5, limit=30)}
        finish(copy)
    assert token(copy) == fitted and copy.links("/whole/circus-20.mp4", 5) == before_upkeep
    for number in range(21, 45):
        plant_subject(copy, "whole", "circus", number)
    finish(copy)
    assert token(copy) != fitted and copy.check() == []


def test_links_work_before_any_model_is_fitted(archive, monkeypatch):
    monkeypatch.delattr("storyreel.workflows.relink.fit_apart")
    for subject in SUBJECTS[:3]:
        for number in range(3):
            plant_subject(archive, "whole", subject, number)
    assert subjects(archive.links("/whole/tunnel-0.mp4", 5, limit=4)) == {"tunnel": 4}


def test_results_do_not_depend_on_the_order_of_indexing(planted, archive):
    fill(archive, SUBJECTS[::-1])
    for method in ("default", "bidnn", "bilda", "tfidf"):
        ours, theirs = (
            [(link.path, link.start, link.score) for link in each.links("/whole/tunnel-1.mp4", 5, method=method)]
            for each in (archive, planted)
        )
        assert ours == theirs


@pytest.mark.parametrize("settings", [{"bidnn_inputs": "word2vec"}, {"bidnn_loss": "reconstruction"}])
def test_the_papers_inputs_and_loss_are_options(copy, settings):
    with Archive(copy.path, **settings) as archive:
        with pytest.raises(UsageError, match="not fitted yet"):
            archive.links("/whole/circus-0.mp4", 5, method="bidnn")
        finish(archive)
        links = archive.links("/whole/circus-0.mp4", 5, method="bidnn")
    assert subjects(links)["circus"] >= 9 and links != copy.links("/whole/circus-0.mp4", 5, method="bidnn")


def test_another_item_of_the_same_programme_is_a_target_when_asked_for(copy):
    random = np.random.default_rng(0)
    items = unit(random.normal(size=(6, 768)))[[0, 1, 2, 3, 4, 5, 0]].repeat(2, axis=0)
    plant(copy, "/programme.mp4", unit(items + 0.3 * unit(random.normal(size=items.shape))))
    assert "programme" not in subjects(copy.links("/programme.mp4", 10))
    expected = {("programme", at, False) for at in (360, 390)}
    found = copy.links("/programme.mp4", 10, limit=2, same_video=True)
    assert {(link.path.stem, link.start, link.weak) for link in found} == expected


def test_topics_list_words_beside_concepts(planted):
    topics = planted.topics()
    pure = [
        topic
        for topic in topics
        if len({word.rstrip("0123456789") for word in topic.words}) == 1 and len(topic.concepts) == 5
    ]
    assert {topic.words[0].rstrip("0123456789") for topic in pure} == set(SUBJECTS)
    assert sum(topic.share for topic in topics) == pytest.approx(1, abs=0.01)


def test_a_whole_archive_as_json_lines_and_as_a_trec_run(planted, tmp_path):
    for name in ("all.jsonl", "all.trec"):
        planted.export(planted.all_links(limit=2), tmp_path / name)
    segments = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    run = [line.split() for line in (tmp_path / "all.trec").read_text().splitlines()]
    assert len(segments) == len({row[0] for row in run}) == 240 and len(run) == 480
    first = segments[0]
    single = planted.links(first["path"], (first["start"], first["end"]), limit=2)
    assert [(link["path"], link["start"]) for link in first["links"]] == [
        (str(link.path), link.start) for link in single
    ]
    assert run[0] == [
        f"{first['video_id']}_0.00_30.00",
        "Q0",
        f"{single[0].video_id}_{single[0].start:.2f}_{single[0].end:.2f}",
        "1",
        "1.000000",
        "storyreel",
    ]


def footage(*names, size=(320, 224)):
    return [frame for name in names for frame in scene(name, 2, size, rate=5)]


def test_three_silent_clips(archive, videos):
    for name, photograph in (("left", "brick"), ("right", "gravel"), ("cat", "chelsea")):
        film(videos / f"{name}.mp4", footage(photograph), rate=5)
    archive.index([videos])
    assert [(link.path.stem, link.weak) for link in archive.links("left.mp4", 1)] == [("right", False), ("cat", True)]
    assert archive.links("left.mp4", 1, method="tfidf") == []
    with pytest.raises(UsageError, match="needs 8 short videos"):
        archive.links("left.mp4", 1, method="bidnn")


def test_three_clips_with_speech_and_the_kinds_of_link(archive, videos):
    film(videos / "a.mp4", footage("brick"), (0, 2, "The election was decided by rural voters, and by a cat."), rate=5)
    film(videos / "b.mp4", footage("coffee"), (0, 2, "Voters queued for hours on election day."), rate=5)
    film(videos / "c.mp4", footage("chelsea"), (0, 2, "Sleep helps the memory."), rate=5)
    archive.index([videos])
    same, across = archive.links("a.mp4", 1)
    assert (same.path.stem, same.kind, same.reason) == ("b", "same subject", "also talks about: voters, election")
    assert (across.kind, across.reason) == ("shows what is said", "shows what is said here: cat")
    assert {link.path.stem: link.kind for link in archive.links("c.mp4", 1)}["a"] == "says what is shown"


def test_a_re_upload_is_never_offered(archive, videos):
    said = (0, 4, "The rocket was launched while the crew drank their coffee.")
    film(videos / "first.mp4", footage("rocket", "coffee", "astronaut"), said, rate=5)
    film(
        videos / "smaller.mp4",
        footage("rocket", "coffee", "astronaut", size=(280, 196)),
        said,
        rate=5,
        options={"crf": "26"},
    )
    film(videos / "excerpt.mp4", footage("coffee", "astronaut")[2:], rate=5)
    film(
        videos / "new words.mp4",
        footage("rocket", "coffee", "astronaut")[1:],
        (0, 4, "Critics doubt that the budget was worth it."),
        rate=5,
    )
    film(videos / "related.mp4", footage("hubble_deep_field"), (0, 2, "A rocket put the telescope in orbit."), rate=5)
    film(videos / "unrelated.mp4", footage("brick"), (0, 2, "Mortar takes a day to set."), rate=5)
    archive.index([videos])
    for method in ("default", "tfidf"):
        offered = {link.path.stem for link in archive.links("first.mp4", 1, method=method)}
        assert "related" in offered and not offered & {"first", "smaller", "excerpt"}
    assert "new words" in {link.path.stem for link in archive.links("first.mp4", 1)}


def test_segments_have_key_words_and_concepts_from_a_vocabulary_that_can_be_replaced(archive, videos, tmp_path):
    words = (
        "Espresso, espresso: roasted beans, ground finely, tamped firmly, brewed quickly under pressure by the barista."
    )
    film(videos / "a.mp4", footage("coffee"), (0, 2, words), rate=5)
    archive.index([videos])
    (segment,) = archive.video("a.mp4").segments
    assert (len(segment.words), len(segment.concepts), segment.words[0]) == (
        10,
        10,
        "espresso",
    ) and "espresso" in segment.concepts[:3]
    (tmp_path / "mine.txt").write_text("# Ours\r\nlocomotive\r\n\r\nhot drink\r\n", encoding="utf-8-sig")
    with Archive(archive.path, concepts=tmp_path / "mine.txt") as replaced:
        replaced.index([videos])
        assert replaced.video("a.mp4").segments[0].concepts == ["hot drink", "locomotive"]


def test_one_video_has_no_links(small_archive, videos):
    small_archive.index([clip(videos / "a.mp4", 1)])
    assert small_archive.links("a.mp4", 0) == small_archive.topics() == []


def test_an_answer_does_not_repeat_links_while_there_are_others(planted):
    answer = planted.query("harbour3 harbour4", length=3)
    places = [
        (each.path, each.time // 30)
        for each in (*answer.summary.moments, *(link for links in answer.links for link in links))
    ]
    assert len(places) == 12 and len(set(places)) >= 11


def test_a_link_follows_the_shot_at_the_anchor_and_lands_on_the_one_like_it(archive, videos):
    def other_view(name):
        return [frame[:, ::-1][20:, 20:].copy() for frame in scene(name, 4, (340, 244), rate=5)]

    film(videos / "magazine.mp4", footage("brick", "chelsea", "brick", "rocket", "grass"), rate=5)
    film(videos / "pets.mp4", footage("coins", "moon") + other_view("chelsea") + footage("camera"), rate=5)
    film(videos / "space.mp4", footage("coffee") + other_view("rocket") + footage("astronaut", "camera"), rate=5)
    archive.index([videos], screen=False)
    (cat,), (rocket,) = (archive.links("magazine.mp4", at, limit=1) for at in (3, 7))
    assert (cat.path.stem, cat.start, cat.end, cat.weak) == ("pets", 4, 8, False) and "cat" in cat.reason
    assert (rocket.path.stem, rocket.start, rocket.end, rocket.weak) == ("space", 2, 6, False)


def test_a_link_crosses_languages_to_the_sentence_and_an_answer_has_no_weak_ones(archive, videos):
    french = [
        (0, 4, "Le ministre des finances a présenté hier son budget devant les députés."),
        (8, 12, "Le volcan est entré en éruption cette nuit et la lave a détruit plusieurs maisons."),
    ]
    film(videos / "a.mp4", footage("brick"), (0, 2, "Lava from the erupting volcano destroyed many houses."), rate=5)
    film(videos / "b.mp4", footage("coffee") * 7, *french, rate=5)
    film(videos / "c.mp4", footage("chelsea"), (0, 2, "Regular sleep helps the memory of young students."), rate=5)
    archive.index([videos], screen=False)
    related, unrelated = archive.links("a.mp4", 1)
    assert (related.path.stem, related.start, related.end, related.weak) == ("b", 8, 12, False)
    assert related.reason.startswith("also talks about: ") and unrelated.weak
    assert [link.path.stem for link in archive.query('"erupting volcano"').links[0]] == ["b"]
    assert archive.query('"regular sleep"').links == [[]]


@pytest.mark.parametrize(
    ("strengths", "reason"),
    [
        ((0.2, 0.2), "only loosely related"),
        ((1.5, 1.5), "also shows: president"),
        ((0.9, 0.9), "only loosely related"),
        ((1.5, 0.2), "only loosely related"),
        ((1.5, 0.9), "also shows: president"),
    ],
)
def test_a_concept_is_a_reason_if_sure_in_one_frame_and_likely_in_the_other(archive, models, strengths, reason):
    pictures, random = models.pictures, np.random.default_rng(0)
    concept, calibration = pictures.query("president"), pictures.space.calibration
    meaningful = np.linalg.qr(np.vstack([concept, pictures.slates, pictures.background]).T)[0]
    rows = random.normal(size=(3, 768))
    shared, *own = unit(rows - rows @ meaningful @ meaningful.T)
    likeness = calibration.example.match - 0.7 * calibration.example.step
    for number, (rest, strength) in enumerate(zip(own, strengths, strict=True)):
        looks = likeness**0.5 * shared + (1 - likeness) ** 0.5 * rest
        frames = unit(looks + np.linspace(0, 0.5, 500)[:, None] * unit(concept - pictures.background.mean(axis=0)))
        fits = strengths_of(frames @ concept, frames, pictures.background, calibration)
        plant(archive, f"/{number}.mp4", frames[[np.searchsorted(fits, strength)]])
    finish(archive)
    (link,) = archive.links("/0.mp4", 1)
    assert link.reason.startswith(reason) and link.weak == (reason == "only loosely related")
