"""Tokens into words, words into sentences, and the language of a text."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyreel.models.speech.clips import Heard
from storyreel.models.speech.languages import is_written_in
from storyreel.models.speech.wording import LONGEST_LINE_SECONDS, lines_of, words_of


def timed(texts, step=0.25):
    return [Heard(step * number, step * (number + 1), text) for number, text in enumerate(texts)]


def lines_from(text):
    return [line.text for line in lines_of(timed(f" {word}" for word in text.split()))]


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (" Eng|ine|ers|,| l|'|eau| 3|.|5", ["Engineers,", "l'eau", "3.5"]),
        (" |¿|Qué|?| Quoi| ?| «| Oui| »", ["¿Qué?", "Quoi ?", "« Oui »"]),
        ("同济|大学|，|AI|实验室|。", ["同济", "大学，", "AI", "实验室。"]),
        (" भ|ार|त| ह|ै|।", ["भारत", "है।"]),
        (" ...| ♪", []),
    ],
)
def test_tokens_make_words(tokens, words):
    assert [word.text.strip() for word in words_of(timed(tokens.split("|")))] == words


def test_punctuation_takes_no_time():
    assert [(word.start, word.end) for word in words_of(timed([" Go", "od", ".", " ¿", "Sí"], 1))] == [(0, 2), (4, 5)]


def test_a_script_without_spaces_gets_none():
    assert [line.text for line in lines_of(words_of(timed(["你", "好", "。", "再", "见"])))] == ["你好。", "再见"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained.", "Did it?", '"Yes!"', "It did"],
        ["Mr. Smith met J. F. Kennedy at 3.30 p.m. on Monday.", "He left."],
        ["भारत बड़ा है।", "यहाँ बारिश हुई।"],
        ["წვიმა მოვიდა.", "ხიდი დაიკეტა."],
        ["هل أنت بخير؟", "نعم."],
    ],
)
def test_lines_are_sentences(sentences):
    assert lines_from(" ".join(sentences)) == sentences


def test_a_line_ends_at_a_long_pause_or_a_change_of_language():
    words = [Heard(0, 1, " one", "en"), Heard(5, 6, " two", "en"), Heard(6, 7, " trois", "fr")]
    assert [(line.text, line.language) for line in lines_of(words)] == [("one", "en"), ("two", "en"), ("trois", "fr")]


def test_a_long_run_is_cut_at_its_pause():
    words = [Heard(n + 0.5 * (n >= 13), n + 1 + 0.5 * (n >= 13), " word") for n in range(30)]
    assert [len(line.words) for line in lines_of(words)] == [13, 17]


@pytest.mark.parametrize(
    ("texts", "line"),
    [([" Que", " sim."], "Digo que sim."), ([" Digo", " que"], "Digo que"), ([" Ana"], "Digo Ana")],
)
def test_a_sentence_goes_on_across_a_cut(texts, line):
    after = [Heard(1 + number, 2 + number, text) for number, text in enumerate(texts)]
    assert [each.text for each in lines_of([Heard(0, 1, " Digo", next_text=" que"), *after])] == [line]


@given(st.lists(st.tuples(st.floats(-0.3, 2.5), st.floats(0, 1), st.sampled_from([" a", " B.", " c,"])), max_size=120))
def test_every_word_is_in_one_line_in_order(steps):
    words, time = [], 50.0
    for gap, length, text in steps:
        words.append(Heard(time := time + gap, time + length, text))
    lines = lines_of(words)
    placed = [word for line in lines for word in line.words]
    assert [word.text for word in placed] == [word.text.strip() for word in words]
    assert all(a.start <= a.end <= b.start for a, b in pairwise(placed))
    assert all(line.end - line.start <= LONGEST_LINE_SECONDS + 0.02 for line in lines)


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("He has no device assuming the obligation.", "fr", False),
        ("La Chine is the première puissance du globe.", "fr", False),
        ("Yeah.", "pt", False),
        ("Это все каменный лес.", "en", False),
        ("Nous avons regardé The Voice et Tom and Jerry hier soir.", "fr", True),
        ("Albano, como funciona a Secretaria Legislativa?", "pt", True),
        ("Was will der Hund also in dem Haus?", "de", True),
        ("Dat is wat we in de stad zagen.", "nl", True),
        ("Lionel Messi.", "en", True),
    ],
)
def test_a_text_shows_whether_it_is_in_the_language_heard(text, language, expected):
    assert is_written_in(text, language) == expected


def line_of(text, language):
    return lines_of([Heard(at, at + 1, f" {word}", language) for at, word in enumerate(text.split())])[0]


@pytest.mark.parametrize(
    ("language", "heard", "written"),
    [
        ("en", "It took ten to forty-two days, or sixty one.", "It took ten to 42 days, or 61."),
        ("fr", "Il a quatre vingt dix sept ans et vingt et un chats.", "Il a 97 ans et 21 chats."),
        ("de", "Die Elf schoss einundzwanzig Tore.", "Die Elf schoss 21 Tore."),
        ("en", "Back in nineteen ninety five.", None),
        ("en", "Two hundred and fifty, or twenty five million.", None),
        ("en", "On the twenty first of May.", None),
        ("en", "It is twenty point five.", None),
        ("en", "Twelve saw Ocean's Eleven.", None),
        ("it", "Soffiano i venti forti.", None),
    ],
)
def test_numbers_of_two_figures_are_written_in_digits(language, heard, written):
    assert line_of(heard, language).text == (written or heard)


def test_a_number_in_digits_takes_the_time_of_all_its_words():
    assert [(word.start, word.end) for word in line_of("Only sixty one left", "en").words] == [(0, 1), (1, 3), (3, 4)]
