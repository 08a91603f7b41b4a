"""The listener and the choice of recogniser, on sound alone."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pytest
from media import music, recording
from voices import RATE, SENTENCES, at_16_khz, listen, matched, pause, roar, said, synthesised, talk, windows

from storyreel import UsageError
from storyreel.core.settings import Settings
from storyreel.models.loading import Models
from storyreel.models.speech import recognisers
from storyreel.models.speech.clips import Heard
from storyreel.models.speech.parakeet import Parakeet
from storyreel.models.speech.passages import LONGEST, MARGIN, Cutter
from storyreel.models.speech.recognisers import DETECTOR, PARAKEET, WHISPER
from storyreel.models.speech.whisper import Whisper

PROMPTS = Path("/usr/share/asterisk/sounds/es_MX_f_Allison")


def text_of(lines):
    return " ".join(line.text for line in lines).lower()


@pytest.fixture
def spanish(needs):
    """A person reading "Por favor deje su mensaje después del tono…"."""
    needs(PROMPTS.exists(), "asterisk-core-sounds-es-wav")
    return at_16_khz(recording(PROMPTS / "vm-intro.wav"))


@pytest.fixture
def spoil(monkeypatch):
    """Passes each passage's words from Parakeet through a function. Its real slips cannot be had on demand."""

    def install(change):
        hear = Parakeet.__call__
        monkeypatch.setattr(Parakeet, "__call__", lambda self, passages: list(map(change, hear(self, passages))))

    return install


@pytest.mark.parametrize("model", [None, WHISPER])
def test_lines_are_sentences_and_each_word_has_its_time(model):
    sound, truth = talk(SENTENCES, [1, 0.1, 2.5, 0.4, 9, 0.3])
    lines = listen(sound, **({"speech_model": model} if model else {}))
    assert [(line.text[-1], line.language) for line in lines] == [(text[-1], "en") for text in SENTENCES]
    pairs = matched(truth, lines)
    errors = np.abs([(heard.start - word.start, heard.end - word.end) for word, heard in pairs])
    assert len(pairs) >= len(truth) - 1
    assert (errors <= 0.2).mean(axis=0).min() >= 0.9 and errors.max() < 0.4


def test_a_voice_under_a_roar_is_heard():
    sound, truth = talk(SENTENCES[:4], [4, 2, 2, 2])
    assert len(matched(truth, listen(sound + roar(len(sound), 2 * said(SENTENCES[0]).std())))) > 0.8 * len(truth)


def test_a_very_quiet_voice_is_heard():
    sound, truth = talk(SENTENCES[:2], [1, 1])
    assert len(matched(truth, listen(sound / 100))) == len(truth)


@pytest.mark.parametrize("settings", [{}, {"language": "fr"}, {"speech_model": PARAKEET}])
def test_a_roar_music_and_silence_give_no_words(settings):
    tune = at_16_khz(music(20))
    sound = np.concatenate([roar(20 * RATE, 0.2), tune, pause(5), tune + roar(len(tune), 0.05)])
    assert listen(sound, **settings) == ()
    assert len(listen(np.concatenate([said(SENTENCES[0]), pause(5), sound]), **settings)) == 1


@pytest.mark.parametrize("settings", [{}, {"speech_model": DETECTOR}, {"speech_model": PARAKEET}])
def test_the_language_may_change_within_a_file(spanish, settings):
    english, _ = talk(SENTENCES[:2], [0, 0.3])
    gap = pause(30 if settings.get("speech_model") == DETECTOR else 1.5)
    lines = listen(np.concatenate([english, gap, spanish, gap, said(SENTENCES[3])]), **settings)
    assert [language for language, _ in groupby(line.language for line in lines)] == ["en", "es", "en"]
    assert re.search("villages.*farmers.*por favor.*mensaje.*reporter", text_of(lines))


def test_a_language_that_parakeet_lacks_is_heard_to_the_end(needs):
    """This takes over 300 tokens. The voice is a robot's, so Whisper spells by ear."""
    text = (
        "भारत एक बहुत बड़ा देश है और यहाँ कई भाषाएँ बोली जाती हैं। आज सुबह दिल्ली में बहुत तेज़ बारिश हुई और सड़कों पर "
        "पानी भर गया। सरकार ने कहा है कि सभी स्कूल कल बंद रहेंगे। किसानों को इस साल अच्छी फसल की उम्मीद है। "
        "प्रधानमंत्री अगले हफ्ते मुंबई जाएंगे और वहाँ लोगों से मिलेंगे। बच्चों ने मैदान में क्रिकेट खेला और शाम को घर लौट आए।"
    )
    sound = synthesised(text, "hi", needs)
    lines = listen(sound, language="hi")
    starts = [0, *(word.start for line in lines for word in line.words), len(sound) / RATE]
    assert max(np.diff(starts)) < 2.5 and {line.language for line in lines} == {"hi"}
    assert SequenceMatcher(None, text, text_of(lines), autojunk=False).ratio() > 0.6


def test_false_english_is_heard_again_in_the_language_spoken(spanish, spoil):
    false = [
        "And",
        "then",
        "the",
        "message",
        "is",
        "what",
        "they",
        "would",
        "have",
        "on",
        "the",
        "phone",
        "with",
        "that",
        "number",
    ]
    spoil(lambda words: [replace(word, text=f" {text}") for word, text in zip(words, false, strict=False)])
    lines = listen(spanish)
    assert "mensaje" in text_of(lines) and "the" not in text_of(lines).split()
    assert {line.language for line in lines} == {"es"}


def test_a_stretch_that_parakeet_skips_is_heard(spoil):
    sound, truth = talk(SENTENCES[:3], [0.5, 0.3, 0.3])
    start, end = truth[8].start - 0.3, truth[18].end
    spoil(lambda words: [word for word in words if not start < word.start < end])
    lines = listen(sound)
    assert len(matched(truth, lines)) >= len(truth) - 1 and len(text_of(lines).split()) <= len(truth) + 1


def test_a_fixed_language_is_every_lines(spanish):
    assert {
        line.language for line in listen(np.concatenate([spanish, pause(2), said(SENTENCES[0])]), language="ES")
    } == {"es"}


@pytest.mark.parametrize("model", [None, DETECTOR, PARAKEET])
def test_an_unknown_language_is_refused(model):
    with pytest.raises(UsageError, match=r"setting language: .* does not know 'french'"):
        _ = Models(Settings(language="French", **({"speech_model": model} if model else {}))).speech


@pytest.mark.parametrize(
    ("sound", "settings", "fetched"),
    [
        ("music", {}, set()),
        ("speech", {}, {DETECTOR, PARAKEET}),
        ("speech", {"language": "en"}, {PARAKEET}),
        ("speech", {"language": "cy"}, {WHISPER}),
    ],
)
def test_a_model_is_fetched_only_when_it_is_needed(monkeypatch, sound, settings, fetched):
    asked, find = set(), recognisers.speech_files
    monkeypatch.setattr(recognisers, "speech_files", lambda name, cache: asked.add(name) or find(name, cache))
    streams = Settings().workers  # As in the other tests, so that no model is loaded a second time.
    recogniser = recognisers.load_recogniser(Settings(**settings), streams=streams, on_gpu=False, whisper_on_gpu=False)
    listen(at_16_khz(music(10)) if sound == "music" else said(SENTENCES[0]), recogniser)
    assert asked == fetched


def test_the_language_of_a_long_talk_is_detected_twice_a_minute(monkeypatch):
    calls, detect = [], Whisper.language_of
    monkeypatch.setattr(Whisper, "language_of", lambda *arguments: calls.append(1) or detect(*arguments))
    sound, truth = talk(SENTENCES * 3, [0.2] * 18)
    lines = listen(sound)
    assert 50 < len(sound) / RATE < 75 and len(calls) <= 3
    assert len(matched(truth, lines)) == len(truth) == len(text_of(lines).split())


def test_a_word_alone_takes_the_language_around_it(spanish):
    lines = listen(np.concatenate([at_16_khz(recording(PROMPTS / "auth-thankyou.wav")), pause(35), spanish]))
    assert lines[0].start < 1 and {line.language for line in lines} == {"es"}


def test_passages_hold_every_word_of_speech_that_never_pauses():
    sound, truth = talk(SENTENCES * 4, [0] * 24)
    cutter = Cutter()
    passages = [passage for window in windows(sound) for passage in cutter.push(window)] + list(cutter.finish())
    assert all(len(passage.sound) <= LONGEST + MARGIN for passage in passages)
    assert all(before.end <= after.start for before, after in pairwise(passages))
    assert all(np.array_equal(each.sound[: len(sound) - each.start], sound[each.start : each.end]) for each in passages)
    assert all(any(each.start <= word.start * RATE < each.end for each in passages) for word in truth)


def test_a_word_is_trimmed_to_its_voice():
    cutter = Cutter()
    [passage] = [*cutter.push(np.concatenate([pause(2), said("Good evening."), pause(2)])[None]), *cutter.finish()]
    word = passage.on_voice(Heard(0, 9, " word"))
    assert (word.start, word.end) == pytest.approx((2, 2 + len(said("Good evening.")) / RATE), abs=0.2)
