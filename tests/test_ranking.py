"""What comes first, what counts as a match, how long it is, and how a search is narrowed. All with the real models."""

import json
import random
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lettered import RATE, footage, lettered
from media import film, photograph, scene
from PIL import Image
from starlette.testclient import TestClient

from storyreel import Archive, UsageError
from storyreel.core.records import Keyframe
from storyreel.core.settings import Settings
from storyreel.models.families.sentences import probes
from storyreel.plugin.service import create_app
from storyreel.tracks.picture_extent import LONGEST_SECONDS, picture_extent
from storyreel.tracks.picture_search import lift_if_common, lift_if_particular


def take_with_a_cat():
    """A minute of one table, on which a cat appears from 30 to 36 s."""
    frames, cat = scene("coffee", 60, (320, 224), rate=5, pan=0.3), photograph("chelsea").resize((150, 110))
    for number in range(145, 185):
        (picture := Image.fromarray(frames[number])).paste(cat, (30 * min(number - 150, 180 - number, 0), 100))
        frames[number] = np.asarray(picture)
    return frames


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    launch = lettered(footage(("rocket", 6), ("astronaut", 6), ("brick", 6)), "Mission report", 13, 17)
    film(
        folder / "launch.mp4",
        launch,
        (1, 5, "We are ready to go, and the weather is fine."),
        (9, 12, "We are ready to go, says the commander."),
        rate=RATE,
    )
    about = {"title": "Launch day", "upload_date": "20150211", "license": "Public domain"}
    (folder / "launch.info.json").write_text(json.dumps(about))
    film(
        folder / "studio.mp4",
        footage(("gravel", 30)),
        (2, 8, "Le programme spatial coûte trop cher, et le gouvernement va donc l'abandonner l'an prochain."),
        (20, 25, "La fusée est restée au sol pendant toute la semaine."),
        rate=RATE,
    )
    film(folder / "take.mp4", take_with_a_cat(), rate=5)
    with Archive(tmp_path_factory.mktemp("archive") / "a") as archive:
        assert archive.index([folder]).ok
        yield archive


def matches(archive, query="", **options):
    return [(each.path.stem, round(each.start)) for each in archive.search(query, **options) if not each.weak]


def test_what_is_said_beats_a_picture_of_its_subject(library):
    assert matches(library, "the space programme is too expensive and will be cancelled") == [("studio", 2)]
    assert matches(library, "a rocket on its launch pad")[0] == ("launch", 0)


def test_random_letters_match_nothing(library):
    generator = random.Random(7)
    strings = ["".join(generator.choices(string.ascii_lowercase, k=generator.randint(4, 12))) for _ in range(30)]
    assert sum(bool(matches(library, each)) for each in strings) <= 1


@pytest.mark.parametrize("query", ["a drink", "a cup", "the sky"])
def test_a_common_subject_that_is_there_matches_and_has_a_summary(library, query):
    assert matches(library, query) and library.summarize(query).moments


def test_a_name_that_nothing_gives_is_resemblance_alone(library):
    plain, named = (library.search(query)[0] for query in ("an astronaut", "astronaut Valentina Tereshkova"))
    assert plain.why == ("picture",) and named.start == plain.start
    assert named.why[-1] == "resemblance alone: no words here confirm Valentina, Tereshkova"


def test_resemblance_counts_for_more_in_a_video_that_gives_the_name(archive, videos):
    for name, pan, cue in (("silent", 0.02, "And now the weather."), ("named", 0.03, "Collins was with us today.")):
        film(videos / f"{name}.mp4", scene("astronaut", 3, pan=pan) + scene("brick", 9), (9, 11, cue))
    archive.index([videos])
    scores = {each.path.stem: each.score for each in archive.search("astronaut Collins", tracks="pictures", limit=2)}
    odds = {name: np.log(score / (1 - score)) for name, score in scores.items()}
    assert odds["named"] - odds["silent"] > 0.6


@pytest.mark.parametrize(
    ("lift", "best", "others", "sign"),
    [
        pytest.param(lift_if_particular, 0.2, 0.0, -1, id="one part fits all"),
        pytest.param(lift_if_particular, -0.2, -3.0, 1, id="a particular thing"),
        pytest.param(lift_if_particular, 3.0, 2.5, 0, id="much footage of it"),
        pytest.param(lift_if_common, -0.2, -0.3, 1, id="a common subject"),
        pytest.param(lift_if_common, -0.2, -1.5, 0, id="a chance likeness"),
        pytest.param(lift_if_common, 2.0, 1.9, 0, id="already a match"),
    ],
)
def test_the_shape_of_the_best_hits_counts(lift, best, others, sign):
    assert np.sign(lift(np.array([best, *[others] * 90]))) == sign


def test_a_brief_shot_among_others_matches_as_well_as_it_would_alone(archive, videos):
    photos = ("brick", "rocket", "gravel", "coffee", "astronaut")
    shots = [scene(photo, 1.2) for photo in (*photos * 6, "chelsea", *photos * 6)]
    film(videos / "montage.mp4", [frame for shot in shots for frame in shot])
    film(videos / "alone.mp4", scene("chelsea", 1.2))
    archive.index([videos], screen=False)
    among, alone = (
        archive.search("a tabby cat with green eyes stares into the lens", videos=videos / name)[0]
        for name in ("montage.mp4", "alone.mp4")
    )
    assert among.start == pytest.approx(36, abs=1) and among.score >= alone.score > 0.5


@pytest.mark.parametrize(
    ("word", "is_name"), [("Brazil", True), ("brazil", True), ("Hyldo", True), ("Football", False), ("goal", False)]
)
def test_names_are_told_from_words(models, word, is_name):
    assert models.pictures.is_name(word) == is_name


def test_scenes_are_told_from_statements(models):
    def abstractness(*texts):
        return [models.pictures.picturing.abstractness(models.pictures.query(text)) for text in texts]

    scenes = abstractness("a heron wading in a lake", "children on a swing", "un tracteur dans un champ")
    statements = abstractness("the bill will not pass this year", "why she gave up", "les loyers sont trop chers")
    assert max(scenes) < 0.4 < min(statements)


def test_an_action_in_an_unedited_take_is_not_the_whole_take(library):
    assert len(library.video("take.mp4").shots) == 1
    first = library.search("a cat beside a cup of coffee")[0]
    assert first.path.stem == "take" and 27 <= first.start <= 32 and 34 <= first.end <= 40
    whole = library.search("a cup of espresso on a saucer")[0]
    assert whole.path.stem == "take" and whole.end - whole.start > 15


@pytest.mark.parametrize(("middle", "around", "start"), [(1.0, -6.0, 8), (-0.5, -12.0, 16), (1.0, 0.5, 16)])
def test_a_scene_goes_on_through_a_weaker_shot_that_still_matches_and_stands_out(middle, around, start):
    strengths = np.array([around, around, 2.8, middle, 3.0, around, around])
    keyframes = [Keyframe(4 * shot + 2, 4 * shot, 4 * shot + 4, shot) for shot in range(len(strengths))]
    assert picture_extent(keyframes, strengths, 4, is_still=False) == (start, 20)


@given(st.lists(st.tuples(st.floats(0.5, 90), st.booleans(), st.floats(-8, 5)), min_size=1, max_size=30), st.data())
def test_an_extent_holds_its_keyframe_and_is_never_long(stretches, data):
    lengths, cuts, strengths = map(np.array, zip(*stretches, strict=True))
    ends = np.cumsum(lengths)
    keyframes = [Keyframe(b - n / 2, b - n, b, shot) for b, n, shot in zip(ends, lengths, np.cumsum(cuts), strict=True)]
    at = data.draw(st.integers(0, len(keyframes) - 1))
    start, end = picture_extent(keyframes, strengths, at, is_still=data.draw(st.booleans()))
    assert keyframes[0].start <= start <= keyframes[at].time <= end <= min(ends[-1], start + LONGEST_SECONDS) + 1e-9


def test_only_some_tracks_or_videos(library):
    query = "a rocket on the ground"
    assert {("launch", 0), ("studio", 20)} <= set(matches(library, query))
    assert matches(library, query, tracks="pictures") == [("launch", 0)]
    for only in ({"tracks": ["speech", "screen"]}, {"videos": ["studio.mp4"]}):
        assert matches(library, query, **only) == [("studio", 20)]
    assert matches(library, '"mission report"', tracks="screen") and not library.search('"mission"', tracks="speech")
    assert library.search("rocket", tracks=[]) == library.search("rocket", videos=[]) == []
    assert [each.path.stem for each in library.summarize(query, tracks="speech").moments] == ["studio"]
    with pytest.raises(UsageError, match="there is no track 'faces'; there are pictures, speech, screen, metadata"):
        library.search("rocket", tracks="faces")


@pytest.mark.parametrize(
    ("without", "left"), [("", [1, 9]), ("a rocket", [9]), ("the commander", [1]), ('"weather is fine"', [9])]
)
def test_without_leaves_out_what_is_shown_or_said(library, without, left):
    assert sorted(start for _, start in matches(library, '"ready to go"', without=without)) == left


@pytest.mark.parametrize(("photo", "order"), [("rocket", [1, 9]), ("astronaut", [9, 1])])
def test_a_still_and_a_phrase_both_count(library, tmp_path, photo, order):
    photograph(photo).save(still := tmp_path / "still.png")
    found = library.search('"We are ready to go"', image=still)
    assert [each.start for each in found] == order and not any(each.weak for each in found)
    assert found[0].why == ("“we are ready to go” in speech", "looks like the still")


def test_results_carry_their_date_rights_and_language(library):
    launch, studio = library.search("an astronaut")[0], library.search("fusée", tracks="speech")[0]
    assert (launch.date, launch.rights, launch.language) == ("2015-02-11", "Public domain", "en")
    assert (studio.date, studio.rights, studio.language) == ("", "", "fr")


def test_every_interface_narrows_alike(library, storyreel):
    video = library.video("launch.mp4").id
    (expected,) = library.search('"ready to go"', tracks="speech", without="a rocket", videos=[video])
    flags = "--in", "speech", "--without", "a rocket", "--video", "launch.mp4", "--json", "--archive", library.path
    asked = {"q": '"ready to go"', "tracks": ["speech"], "without": "a rocket", "videos": [video]}
    with TestClient(create_app(library), base_url="http://127.0.0.1", client=("127.0.0.1", 1)) as client:
        served = client.post("/api/search", json=asked), client.get("/api/search", params=asked)
    for (found,) in (
        json.loads(storyreel("search", asked["q"], *flags).stdout),
        *(r.json()["moments"] for r in served),
    ):
        assert (found["start"], found["date"], found["language"]) == (expected.start, expected.date, "en")


def test_the_reranker_scores_as_transformers_does(models):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from storyreel.models.files import ModelFiles
    from storyreel.models.loading import RERANKER

    folder = ModelFiles(RERANKER, Settings().cache_dir.expanduser()).folder
    queries, passages = (each[:6] for each in probes())
    pairs = [*zip(queries, passages, strict=True), ("Hochwasser", "The river flooded."), ("東京", "Tokyo at night")]
    tokens = AutoTokenizer.from_pretrained(folder)(
        *map(list, zip(*pairs, strict=True)), padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        expected = AutoModelForSequenceClassification.from_pretrained(folder)(**tokens).logits[:, 0].tolist()
    scores = models.reranker.scores
    assert [scores(query, [passage])[0] for query, passage in pairs] == pytest.approx(expected, abs=0.6)
    of_all_lengths = [*passages[:2], "No.", " ".join(passages)]
    alone = [scores(queries[0], [passage])[0] for passage in of_all_lengths]
    assert scores(queries[0], of_all_lengths) == pytest.approx(alone, abs=0.2)


def test_the_reranker_overrules_the_vectors(library, monkeypatch):
    def scores(_, query, passages):
        return np.array([9.0 if "fusée" in each else -9.0 for each in passages])

    query = "the government will abandon its expensive rocket"
    assert library.search(query, tracks="speech")[0].start == 2
    monkeypatch.setattr("storyreel.models.reranking.Reranker.scores", scores)
    assert matches(library, query, tracks="speech") == [("studio", 20)]


def test_without_reranking_the_model_is_never_asked(library, monkeypatch):
    monkeypatch.setattr("storyreel.models.reranking.Reranker.scores", None)
    with Archive(library.path, rerank=False) as archive:
        assert matches(archive, "the space programme is too expensive")[0] == ("studio", 2)
