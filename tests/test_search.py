"""Search with the real models, on footage whose contents are known."""

import json
import shutil

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from media import clip, film, photograph, scene
from PIL import Image

from storyreel import Archive, InputError, UsageError
from storyreel.core.words import printable
from storyreel.tracks.evidence import fuse

SIZE = (320, 224)


def scenes(*parts):
    return [frame for name, seconds in parts for frame in scene(name, seconds, SIZE, rate=5)]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    film(folder / "v1.mp4", scenes(("coffee", 3), ("chelsea", 4), ("rocket", 3)), rate=5)
    film(
        folder / "v2.mp4",
        scenes(("brick", 2), ("astronaut", 3))
        + [each[:, ::-1] for each in scenes(("astronaut", 3))]
        + scenes(("grass", 2)),
        rate=5,
    )
    film(
        folder / "v3.mp4",
        scene("gravel", 70, SIZE, rate=5, pan=0),
        (2, 6, "The minister announced that taxes will rise sharply next spring."),
        (20, 23, "Her re-election isn't certain, says the opposition and"),
        (23, 26, "every newspaper in the capital. What's more, voters are running out of patience."),
        (40, 44, "My neighbour once had a cat, but that is another story altogether."),
        (50, 53, "東京の夜は美しい"),
        (60, 63, "Ein Café in Zürich"),
        rate=5,
    )
    film(folder / "v4.mp4", scenes(("brick", 2), ("coins", 2)), rate=5)
    about = {"title": "Treasure of the Roman legion", "description": "Dug up by a farmer near Hadrian's Wall."}
    (folder / "v4.info.json").write_text(json.dumps(about))
    with Archive(tmp_path_factory.mktemp("archive") / "a") as archive:
        assert archive.index([folder]).ok
        yield archive


def place(moment):
    return moment.path.stem, moment.start, moment.end


@pytest.mark.parametrize(
    ("query", "where", "why"),
    [
        ("a cup of espresso", ("v1", 0, 3), "picture"),
        ("a rocket on its launch pad", ("v1", 7, 10), "picture"),
        ("the government is increasing taxation", ("v3", 2, 6), "meaning of speech"),
        ("newspapers", ("v3", 20, 24.2), "words in speech: newspapers"),
        ("re-election", ("v3", 20, 24.2), "words in speech: election"),
        ("zurich cafe", ("v3", 60, 63), "words in speech: zurich, cafe"),
        ("東京", ("v3", 50, 53), "words in speech: 東京"),
        ('"opposition and every newspaper"', ("v3", 21.922, 24.2), "“opposition and every newspaper” in speech"),
        ("“What’s more”", ("v3", 24.2, 26), "“what’s more” in speech"),
        ("roman treasure", ("v4", 2, 4), "words in the title: roman, treasure"),
    ],
)
def test_the_first_moment_is_tight_and_says_why(library, query, where, why):
    first = library.search(query)[0]
    assert place(first) == where and why in first.why and not first.weak
    assert first.start <= first.time < first.end and first.thumbnail.is_file()


def test_descriptions_are_searched(library):
    assert library.search("hadrian")[0].title == "Treasure of the Roman legion"


def test_neighbouring_shots_that_match_become_one_moment(library):
    assert len(library.video("v2.mp4").shots) == 4
    assert place(library.search("an astronaut in an orange suit")[0]) == ("v2", 2, 8)


def test_silent_footage_that_shows_it_is_found_beside_speech_that_names_it(library):
    assert {place(each) for each in library.search("a cat") if not each.weak} == {("v1", 3, 7), ("v3", 40, 44)}
    assert place(library.search("a tabby cat with green eyes")[0]) == ("v1", 3, 7)


@pytest.mark.parametrize(
    "query", ['"newspaper every"', '"run out of patience"', '"next spring her"', '"taxes" "legion"']
)
def test_a_phrase_must_occur_word_for_word(library, query):
    assert library.search(query) == []


def test_where_nothing_matches_well_the_answer_says_so(library):
    answer = library.query("penguins diving from an iceberg")
    assert answer.moments and all(each.weak for each in answer.moments)
    assert answer.notices == ["Nothing matches well. These are only the closest moments."]
    assert answer.summary.moments == [] and library.query("a cat").notices == []


def test_search_by_a_still_as_a_camera_saves_it(library, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photograph("chelsea").rotate(90, expand=True).save(tmp_path / "sideways.jpg", exif=exif)
    photograph("chelsea").save(tmp_path / "upright.png")
    sideways, upright = (library.search(image=tmp_path / name)[0] for name in ("sideways.jpg", "upright.png"))
    assert place(sideways) == ("v1", 3, 7) and sideways.why == ("looks like the still",)
    assert sideways.score == pytest.approx(upright.score, abs=0.02)


def test_a_still_that_is_not_a_picture_is_named(library, tmp_path):
    (tmp_path / "a.jpg").write_text("no")
    with pytest.raises(InputError, match=r"a.jpg: it is not a picture"):
        library.search(image=tmp_path / "a.jpg")
    with pytest.raises(InputError, match=r"b.jpg: No such file"):
        library.search(image=tmp_path / "b.jpg")


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(['"', "NEAR(", " OR ", "-", "*", "^", ":", "'", "\0", "\udce9", "%", "cat", "の", "́", " "])
        | st.text(max_size=3),
        max_size=8,
    ).map("".join)
)
@example('stems : "a" NOT {bridge}')
@example("???")
def test_any_query_is_text(library, text):
    if "".join(printable(text).split()).strip('"“”„«»「」'):
        moments = library.search(text)
        assert [each.score for each in moments] == sorted((each.score for each in moments), reverse=True)
        assert moments or text.count('"') > 1 or not any(map(str.isalnum, text))
    else:
        with pytest.raises(UsageError, match="empty"):
            library.search(text)


@pytest.mark.parametrize("text", ["???", "''", "-", '"..."', "* *"])
def test_punctuation_alone_matches_nothing(library, text):
    answer = library.query(text)
    assert (answer.moments, answer.summary.moments, answer.notices) == ([], [], ["Nothing matches."])


@pytest.mark.parametrize(
    "options",
    [
        {"text": '""'},
        {"text": "“ ”"},
        {"text": "x" * 2001},
        {"text": "x", "limit": 0},
        {"text": "x", "limit": 10_001},
        {"text": "x", "offset": -1},
        {"text": "x", "colour": "red"},
    ],
)
def test_requests_past_the_limits_are_refused(library, options):
    with pytest.raises(UsageError):
        library.search(**options)


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=4), st.floats(-5, 5))
def test_more_evidence_never_lowers_a_score(strengths, another):
    assert max(strengths) <= fuse(strengths) <= fuse([*strengths, another]) + 1e-9 <= max(*strengths, another) + 0.76


def test_a_phrase_is_found_across_any_cues(small_archive, videos):
    words = [f"word{n}" for n in range(90)]
    clip(videos / "a.mp4", 1, *((n, n + 1, " ".join(words[3 * n : 3 * n + 3])) for n in range(30)), seconds=30)
    small_archive.index([videos])
    for first in range(0, 70, 3):
        for length in (4, 20):
            (moment,) = small_archive.search('"' + " ".join(words[first : first + length]) + '"')
            assert (moment.start, moment.end) == (first // 3, (first + length - 1) // 3 + 1)


def test_copies_fold_into_one_result(small_archive, videos):
    shutil.copy(clip(videos / "a.mp4", 1), videos / "b.mp4")
    assert sorted(file.action for file in small_archive.index([videos])) == ["duplicate", "indexed"]
    assert [each.path.name for each in small_archive.search("anything")] == ["a.mp4"]
    assert small_archive.video("a.mp4").copies == [videos / "b.mp4"]
