"""Words and meaning in many languages, in every store."""

import json
import shutil
from pathlib import Path

import pytest
from clusters import STORES
from hypothesis import given
from hypothesis import strategies as st
from media import clip

from storyreel import Archive, Line, UsageError
from storyreel.core.settings import Settings
from storyreel.core.words import words_of
from storyreel.models.loading import Models
from storyreel.search.names import is_slip
from storyreel.tracks.cues import in_sentences

SAID = {
    "de": "Die Katzen schliefen den ganzen Tag, und das Haus war zweihundert Jahre alt.",
    "de2": "Und das ist die Geschichte von den Katzen, die im Garten spielen.",
    "fr": "Les chevaux de la ferme ont traversé la rivière après quatre-vingt-quinze jours.",
    "es": "Los pescadores contaron 1.500 barcos en el puerto durante la tormenta.",
    "en": "The bridge is two hundred years old, and we counted 2,750 sheep in nineteen eighty four.",
    "ar": "ذَهَبَ أَحْمَدُ إِلَى المَدْرَسَةِ في الإسكندرية",
    "he": "שָׁלוֹם עוֹלָם",
    "ru": "Зелёная ёлка стоит в большом доме",
    "zh": "颱風在臺灣東部登陸",
    "latin": "We drove from Diyarbakır to Łódź and Tromsø.",
    "slip": "And it is Rahim Sterling who takes the corner.",
    "exact": "Here comes Raheem Sterling down the wing.",
    "house": "House prices rose again in the spring.",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small_models):
    root = tmp_path_factory.mktemp("languages")
    for seed, (name, words) in enumerate(SAID.items()):
        clip(root / "videos" / f"{name}.mp4", seed, (0, 1, words))
    with Archive(root / "archive", **small_models) as archive:
        assert archive.index([root / "videos"]).ok
    return archive.path


@pytest.fixture(scope="module", params=STORES)
def library(request, folder, small_models, cluster_settings):
    with Archive(folder, **small_models, **cluster_settings(request.param)) as archive:
        yield archive


def by_words(archive, text, **filters):
    found = archive.search(text, **filters)
    return [each.path.stem for each in found if not each.weak and any("in speech" in why for why in each.why)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(('"أحمد"', "ar"), ('"احمد"', "ar"), ('"الاسكندرية"', "ar"), ('"שלום"', "he"), ('"елка"', "ru")),
        *(('"Diyarbakir"', "latin"), ('"Lodz"', "latin"), ('"Tromso"', "latin"), ('"traverse la riviere"', "fr")),
        *(('"台风"', "zh"), ('"颱風在台湾"', "zh"), ("台湾东部", "zh")),
        *(('"200 years old"', "en"), ('"two hundred years"', "en"), ('"2750 sheep"', "en"), ('"in 1984"', "en")),
        *(('"two thousand seven hundred and fifty sheep"', "en"), ('"200 Jahre"', "de"), ('"95 jours"', "fr")),
        *(('"1500 barcos"', "es"), ('"1,500 barcos"', "es"), ('"mil quinientos barcos"', "es")),
        *(("cheval", "fr"), ("pescador barco", "es"), ("Häuser", "de"), ("большой дом", "ru")),
    ],
)
def test_every_spelling_and_ending_finds_the_others(library, text, name):
    assert by_words(library, text) == [name]


def test_stop_words_are_those_of_the_text(library):
    assert by_words(library, "cheval de la ferme") == ["fr"] and by_words(library, "war") == []
    assert by_words(library, '"war"') == ["de"]
    (segment,) = library.video("de2.mp4").segments
    assert set(segment.words) == {"geschichte", "katzen", "garten", "spielen"}
    reasons = {link.path.stem: link.reason for link in library.links("de2.mp4", 0, method="tfidf", limit=1)}
    assert "katzen" in reasons["de"] and "und" not in reasons["de"]


def test_a_slip_in_a_name_is_found_below_the_exact_spelling_and_explained(library):
    assert by_words(library, "Raheem Sterling") == by_words(library, "Raheem") == ["exact", "slip"]
    assert "“Rahim”, which may be raheem" in library.search("Raheem Sterling")[1].why[0]
    assert by_words(library, "raheem stirling")[0] == "exact" and by_words(library, "Raheem Sterlnig") == [
        "exact",
        "slip",
    ]
    assert by_words(library, '"Raheem Sterling"') == ["exact"] and by_words(library, "horse") == []


@pytest.mark.parametrize("pair", ["iran iraq", "austria australia", "sheep ship", "paris perth", "mark park"])
def test_other_names_are_not_slips(pair):
    assert not is_slip(*pair.split(), True)


def test_language_is_a_filter(library):
    assert {name: library.video(f"{name}.mp4").transcript[0].language for name in ("de", "fr", "ar", "zh")} == {
        name: name for name in ("de", "fr", "ar", "zh")
    }
    assert {each.path.stem for each in library.search("anything", language=["DE", "fr-CA"])} == {"de", "de2", "fr"}
    assert library.search("anything", language=[]) == library.search("anything", language="ko") == []
    with pytest.raises(UsageError, match="two-letter code"):
        library.search("anything", language="French")


def test_the_command_line_takes_language_as_a_filter(folder, storyreel, small_models):
    found = storyreel(
        "search", "x", "--language", "es", "--json", "--archive", folder, STORYREEL_CACHE_DIR=small_models["cache_dir"]
    )
    assert [Path(each["path"]).stem for each in json.loads(found.stdout)] == ["es"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("horses crossing a river", "fr"),
        ("fishing boats in a harbour in a storm", "es"),
        ("a typhoon hits Taiwan", "zh"),
    ],
)
def test_meaning_crosses_languages(library, text, name):
    assert (
        next(each for each in library.search(text) if "meaning of speech" in each.why and not each.weak).path.stem
        == name
    )


def test_text_that_a_model_cannot_read_has_no_meaning(models):
    english = Models(Settings(sentence_model="sentence-transformers/all-MiniLM-L6-v2")).sentences
    texts = ["你好", "Зелёная ёлка", "🐕", "naïve café", "1984"]
    assert english.encode(texts).any(axis=1).tolist() == [False, False, False, True, True]
    assert models.sentences.encode(texts).any(axis=1).tolist() == [True, True, False, True, True]


@given(st.text(), st.sampled_from(["en", "fr", "ar", "zh", "und", "ka"]))
def test_any_text_gives_words_that_the_index_can_hold(text, language):
    assert all(word and not set(word) & set(' "*') for word in words_of(text, language))


def test_cues_become_sentences_with_estimated_words():
    cues = [
        Line(0, 2, "The harbour was closed"),
        Line(2, 6, "by Dr. Gale. Boats stayed in."),
        Line(9, 10, "no stop here"),
    ]
    first, second, third = in_sentences(cues)
    assert [line.text for line in (first, second, third)] == [
        "The harbour was closed by Dr. Gale.",
        "Boats stayed in.",
        "no stop here",
    ]
    assert (first.start, second.end, first.end) == (0, 6, second.start) and second.start == pytest.approx(
        2 + 4 * 13 / 29, abs=0.01
    )
    assert [(word.text, word.start) for word in first.words][4] == ("by", 2) and all(
        word.estimated for word in first.words
    )


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0.1, 9), st.text("ab A.?- 語。", min_size=1)), max_size=8))
def test_sentences_keep_every_word_in_order_and_within_its_line(spaced):
    cues, now = [], 0.0
    for pause, length, text in spaced:
        cues.append(Line(now + pause, now := now + pause + length, text))
    lines = in_sentences(cues)
    assert "".join(line.text for line in lines).replace(" ", "") == "".join(cue.text for cue in cues).replace(" ", "")
    for line in lines:
        assert "".join(word.text for word in line.words) == line.text.replace(" ", "")
        assert (line.words[0].start, line.words[-1].end) == (line.start, line.end)


def test_a_phrase_lands_on_its_first_word_and_other_moments_hold_whole_sentences(small_archive, videos):
    cues = (
        (0, 8, "Good evening. For eight long years the village waited"),
        (8, 12, "for the new bridge to open. Now sport."),
    )
    clip(videos / "a.mp4", 1, *cues, seconds=12)
    small_archive.index([videos])
    sentence = small_archive.video("a.mp4").transcript[1]
    (phrase,), words = small_archive.search('"the new bridge"'), {word.text: word for word in sentence.words}
    assert words["for"].start - 0.3 <= phrase.start <= words["the"].start and phrase.end == sentence.end
    spoken = next(each for each in small_archive.search("village bridge") if "in speech" in each.why[0])
    assert (spoken.start, spoken.end) == (sentence.start, sentence.end)


def test_an_upgrade_brings_all_this_to_an_old_archive(tmp_path):
    with Archive(shutil.copytree(Path(__file__).with_name("archives") / "format-1", tmp_path / "old")) as archive:
        assert archive.search("storm", language="en") == [] and archive.video("one.mp4").transcript[0].words == ()
        assert archive.upgrade().ok and archive.check() == []
        assert [(step.tracks, step.offline) for step in archive.upgrade().steps] == [(("screen",), 3)]
        assert archive.video("one.mp4").transcript[0].words[1].text == "harbour"
        best = archive.search("le port était fermé à cause de la tempête", language="en")[0]
        assert (best.path.stem, best.weak) == ("one", False)
