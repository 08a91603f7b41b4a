"""What an editor asks of a summary, on planted stories and on real pictures."""

import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from media import film, flat, photograph, scene
from PIL import Image, ImageDraw
from planted import finish, plant
from safetensors.numpy import save_file

from storyreel import Archive, InputError, Metadata, UsageError
from storyreel.core.vectors import unit
from storyreel.search.whole_videos import whole_videos
from storyreel.tracks.evidence import Evidence, Signal

QUERY = "a royal wedding"
EVENTS = 5


@pytest.fixture(scope="module")
def stories(tmp_path_factory, models):
    """Six videos each show the five events of the story in order. Twelve more are about other things."""
    random, query = np.random.default_rng(1), models.pictures.query(QUERY)

    meaningful = np.linalg.qr(np.vstack([query, models.pictures.slates, models.pictures.background]).T)[0]

    def directions(*shape):
        rows = random.normal(size=(*shape, 768))
        return unit(rows - rows @ meaningful @ meaningful.T)  # Chance must not make one fit the query, or a slate.

    events = directions(EVENTS)
    with Archive(tmp_path_factory.mktemp("stories") / "a") as archive:
        for n in range(18):
            pictures = unit((events if n < 6 else directions(EVENTS)) + 0.5 * directions() + 0.4 * directions(EVENTS))
            about = Metadata(date=f"{2020 - n}", tags=("dated",)) if n in (0, 1, 2) else Metadata(tags=("undated",))
            plant(
                archive,
                f"/{'story' if n < 6 else 'other'}/{n}.mp4",
                pictures + (0.3 if n < 6 else 0.02) * query,
                metadata=about,
            )
        finish(archive)
        yield archive


def event(moment):
    return int(moment.time // 30)


@pytest.mark.parametrize(("is_scene", "lead"), [(True, 1), (False, 0)])
def test_a_video_that_shows_a_scene_leads_one_that_only_talks_of_it(is_scene, lead):
    shown, said = (
        type("Even", (Signal,), {"is_spoken": is_spoken, "on_average": lambda *_, own=own: np.array(own)})()
        for is_spoken, own in ((False, [2.0, -9.0]), (True, [-9.0, 2.0]))
    )
    search = SimpleNamespace(
        signals=[shown, said], finders=[shown], texts=None, reader=None, query=None, asks_for_a_scene=is_scene
    )
    wholes = whole_videos(search, [Evidence(each, n, 0, 0, 1, 0, 2.0, ()) for n, each in enumerate(search.signals)])
    assert wholes[0].overall - wholes[1].overall == pytest.approx(lead, abs=0.02)


def test_a_summary_is_on_topic_covers_the_story_and_draws_on_many_videos(stories):
    moments = stories.summarize(QUERY, length=5).moments
    assert {each.path.parent.name for each in moments} == {"story"}
    assert len({event(each) for each in moments}) >= 4 and len({each.path for each in moments}) >= 4
    assert moments == stories.summarize(QUERY, length=5).moments


def test_order_is_by_date_and_else_by_how_the_story_unfolds(stories):
    undated = [event(each) for each in stories.summarize(QUERY, tags="undated").moments]
    dated = [(-int(each.path.stem), each.start) for each in stories.summarize(QUERY, tags="dated").moments]
    assert undated == sorted(undated) and dated == sorted(dated) and len(undated) == len(dated) == 8


@pytest.mark.parametrize("method", ["default", "top", "mmr", "kmeans", "random", "greedy"])
def test_when_few_moments_match_the_summary_is_not_padded(stories, method):
    summary = stories.summarize(QUERY, length=40, method=method)
    assert (
        Counter(each.path.parent.name for each in summary.moments) == {"story": 30}
        and "only 30 distinct" in summary.notices[0]
    )
    assert len(stories.summarize(QUERY, length=3, method=method).moments) == 3


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"duration": 100}, 3),
        ({"duration": 90}, 3),
        ({"duration": 400, "length": 2}, 2),
        ({"duration": 400}, 13),
        ({"duration": 20}, 0),
    ],
)
def test_a_duration_is_filled_and_never_exceeded(stories, options, count):
    summary = stories.summarize(QUERY, **options)
    assert [each.end - each.start for each in summary.moments] == [30] * count
    assert summary.notices == ([] if count else ["No matching moment is as short as 20 s."])


@pytest.mark.parametrize(
    ("seconds", "duration", "filled", "notice"),
    [
        (1.5, 60, 60, ""),
        (0.5, 60, 60, ""),
        (2, 500, 400, "lasts 400 s of the 500 asked for, because a summary holds at most 200 moments"),
        (25, 60, 50, "lasts 50 s of the 60 asked for, because no other distinct moment fits"),
    ],
)
def test_a_duration_is_filled_however_short_the_shots_or_a_notice_says_why_not(
    archive, models, seconds, duration, filled, notice
):
    random = np.random.default_rng(0)
    for n in range(6):
        pictures = random.normal(size=(50, 768)) / 768**0.5 + 0.6 * models.pictures.query(QUERY)
        plant(archive, f"/quick/{n}.mp4", pictures, seconds=seconds)
    summary = archive.summarize(QUERY, duration=duration)
    lengths = [each.end - each.start for each in summary.moments]
    assert filled - 2 < sum(lengths) <= filled and min(lengths) >= 2
    assert len(summary.notices) == bool(notice) and notice in "".join(summary.notices)


def test_moments_can_be_pinned_and_excluded(stories):
    first = stories.summarize(QUERY, length=5).moments
    edits = {
        "pin": [first[0], ("/other/9.mp4", 70)],
        "exclude": [first[1], "/story/5.mp4", ("/story/4.mp4", (0, 100)), ("/story/3.mp4", 30)],
    }
    for length in (2, 5, 40):
        places = [(each.path.stem, each.start) for each in stories.summarize(QUERY, length=length, **edits).moments]
        assert {(first[0].path.stem, first[0].start), ("9", 60)} <= set(places) and len(places) == len(set(places))
        banned = {
            (first[1].path.stem, first[1].start),
            ("3", 30),
            *(("4", 30 * n) for n in range(4)),
            *(("5", 30 * n) for n in range(5)),
        }
        assert not (banned - {(first[0].path.stem, first[0].start)}) & set(places)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pin": ["/story/1.mp4"]}, "needs a time"),
        ({"pin": [("/story/1.mp4", 999)]}, "not within"),
        ({"pin": [("/other/9.mp4", 1)], "folder": "/story"}, "the filters rule out"),
        ({"pin": [("/story/1.mp4", 1), ("/story/2.mp4", 1)], "length": 1}, "more than the summary may hold"),
        ({"length": 201}, "length must be"),
        ({"duration": 0}, "duration must be"),
        ({"method": "best"}, "method must be"),
        ({"method": "paper"}, "train --form paper"),
    ],
)
def test_a_brief_that_cannot_be_met_is_an_error(stories, options, message):
    with pytest.raises(UsageError, match=message):
        stories.summarize(QUERY, **options)


def test_a_summary_of_given_videos_needs_no_query(stories):
    one = stories.summarize(videos=["/other/7.mp4"], length=3).moments
    assert [each.path.stem for each in one] == ["7"] * 3 and [each.start for each in one] == sorted(
        each.start for each in one
    )
    several = stories.summarize(videos=["/story/3.mp4", "/story/4.mp4", "/other/8.mp4"], length=6).moments
    assert {each.path.stem for each in several} == {"3", "4", "8"}
    with pytest.raises(UsageError, match="empty"):
        stories.summarize()


SIZE = (320, 180)


def card():
    image = Image.new("RGB", SIZE)
    ImageDraw.Draw(image).multiline_text(
        (60, 50), "REEL 4  TAKE 2\nDirector: unit B\nDuration 00:12", "white", font_size=22
    )
    return [np.asarray(image)] * 15


def bars():
    colours = [
        (191, 191, 191),
        (191, 191, 0),
        (0, 191, 191),
        (0, 191, 0),
        (191, 0, 191),
        (191, 0, 0),
        (0, 0, 191),
        (0, 0, 0),
    ]
    return [np.tile(np.array(colours, np.uint8).repeat(40, axis=0), (180, 1, 1))] * 15


@pytest.fixture(scope="module")
def tapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tapes")

    def shots(*names):
        return [frame for name in names for frame in scene(name, 3, SIZE, rate=5)]

    film(
        folder / "tape.mp4",
        bars()
        + card()
        + flat(0, 3, SIZE, 5)
        + shots("coffee", "rocket", "coffee", "chelsea", "astronaut", "coins", "camera", "brick"),
        rate=5,
    )
    sentences = [
        "Bees visit a thousand flowers on a summer day, they say.",
        "The stock market fell again this morning in Tokyo and London.",
        "Honey from the hive is harvested by the keeper in autumn.",
    ]
    film(
        folder / "talk.mp4",
        scene("grass", 60, SIZE, rate=5, pan=0),
        *((20 * n + 3, 20 * n + 9, text) for n, text in enumerate(sentences)),
        rate=5,
    )
    with Archive(tmp_path_factory.mktemp("archive") / "a") as archive:
        archive.index([folder])
        yield archive


def test_slates_black_and_repeats_are_left_out_and_clips_are_whole_shots(tapes):
    clips = [(each.start, each.end) for each in tapes.summarize(videos=["tape.mp4"], length=20).moments]
    assert len(clips) == 7 and clips[0][0] >= 9 and len({(9, 12), (15, 18)} & set(clips)) == 1
    assert set(clips) <= {(shot.start, shot.end) for shot in tapes.video("tape.mp4").shots}


def test_a_search_for_test_cards_still_gets_them(tapes):
    assert tapes.summarize("television colour bars").moments[0].start == 0


def test_clips_from_a_long_take_are_sentences(tapes):
    assert [
        (each.start, each.end) for each in tapes.summarize("beekeeping and honey bees", videos=["talk.mp4"]).moments
    ] == [(3, 9), (43, 49)]
    assert [each.start for each in tapes.summarize(videos=["talk.mp4"]).moments] == [3, 23, 43]


@pytest.mark.parametrize(("name", "start"), [("chelsea", 18), ("coins", 24), ("rocket", 12)])
def test_own_images_guide_the_choice(tapes, tmp_path, name, start):
    photograph(name).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "guide.jpg")
    (tmp_path / "broken.png").write_text("no")
    summary = tapes.summarize(videos=["tape.mp4"], length=2, images=tmp_path)
    assert start in [each.start for each in summary.moments]
    assert [guide.title for guide in summary.guides] == [
        "guide.jpg"
    ] and "broken.png: it is not a picture" in summary.notices[0]


def test_off_topic_guides_are_left_out(stories, tmp_path):
    for name in ("brick", "coins", "retina"):
        photograph(name).save(tmp_path / f"{name}.png")
    summary = stories.summarize(QUERY, images=tmp_path)
    assert summary.moments == stories.summarize(QUERY).moments and summary.guides == []
    assert summary.notices == ["3 of 3 guide images do not seem to show the query, and were left out."]
    with pytest.raises(InputError, match="no such file or folder"):
        stories.summarize(QUERY, images=tmp_path / "typo")


def test_guides_find_a_subject_that_the_model_has_no_name_for(tapes, tmp_path):
    photograph("coins").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "guide.jpg")
    assert tapes.summarize("quelvax", length=1).moments == []
    assert [each.start for each in tapes.summarize("quelvax", length=1, images=tmp_path).moments] == [24]


QUERIES = [
    QUERY,
    "royal wedding",
    "the royal wedding",
    "royal weddings",
    "a royal wedding day",
    "a royal marriage",
    "one royal wedding",
]


@pytest.fixture
def trainable(stories, tmp_path):
    with Archive(shutil.copytree(stories.path, tmp_path / "copy")) as archive:
        yield archive


def test_the_papers_form_can_be_trained_and_selected(trainable):
    report = trainable.train(QUERIES, form="paper", steps=6)
    assert report.queries > report.held_out > 0 and report.kept and report.after != report.before
    assert report.plot.read_text().count("<polyline") == 2
    assert len(trainable.summarize(QUERY, method="paper").moments) == 8


def test_training_resumes_to_the_same_result(trainable, stories, tmp_path):
    steps = []

    def interrupt(step, reward):
        if step == 21:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainable.train(QUERIES, steps=23, progress=interrupt)
    resumed = trainable.train(QUERIES, steps=23, progress=lambda step, reward: steps.append(step))
    straight = Archive(shutil.copytree(stories.path, tmp_path / "other")).train(QUERIES, steps=23)
    assert steps == list(range(21, 24)) and resumed.plot.read_text() == straight.plot.read_text()


def test_weights_that_do_worse_are_not_kept(trainable, monkeypatch):
    from storyreel.summarizer import adapting

    def opposite(*arguments):
        loss, reward = course.objective(*arguments)
        return -loss, reward

    before, course = trainable.summarize(QUERY), adapting.COURSES["default"]
    monkeypatch.setitem(adapting.COURSES, "default", course._replace(objective=opposite, learning_rate=0.02))
    monkeypatch.setattr("storyreel.summarizer.training.Training.run", adapting.adapt)  # Here, where the patch is.
    report = trainable.train(QUERIES, steps=15)
    assert report.after < report.before and not report.kept and trainable.summarize(QUERY) == before


def test_weights_trained_by_the_first_release_give_way_to_the_shipped_ones(trainable):
    before, file = trainable.summarize(QUERY), trainable.path / "policies/default.safetensors"
    file.parent.mkdir()
    save_file({"embed_guide.weight": np.zeros((32, 3), np.float32)}, file)
    after = trainable.summarize(QUERY)
    assert after.moments == before.moments and "Train again" in after.notices[0] and file.exists()


def test_too_small_an_archive_cannot_be_trained_on(demo):
    with pytest.raises(UsageError, match="training needs 5 queries with 12 distinct matches, and has 0"):
        demo.train()
