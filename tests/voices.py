"""Speech whose words' times are known, a crowd to bury it in, and a way to listen to it. All at 16 kHz."""

import re
import shutil
import subprocess
from concurrent.futures import Future
from difflib import SequenceMatcher
from functools import cache

import numpy as np
from media import SOUND_RATE, _voice, spoken, voice_file
from scipy.signal import butter, resample_poly, sosfilt

from storyreel.core.records import Word
from storyreel.core.settings import Settings
from storyreel.models.loading import Models
from storyreel.models.runtimes.on_cpu import core, ov
from storyreel.tracks.listening import Listener

RATE = 16_000
WINDOW = 30 * RATE
SENTENCES = [
    "Heavy rain flooded several villages during Monday night.",
    "Why did nobody warn local farmers?",
    "Prices rose sharply last winter, although wages barely moved.",
    "Our reporter spoke with three families who lost their homes.",
    "Good evening.",
    "Parliament will debate new rules next week, but few people expect quick results.",
]


def at_16_khz(samples):
    return resample_poly(samples, RATE, SOUND_RATE).astype(np.float32)


def said(text):
    return at_16_khz(spoken(text))


def synthesised(text, language, needs):
    """By a robot that speaks a hundred languages."""
    command = [needs(shutil.which("espeak-ng"), "espeak-ng"), "-v", language, "-s", "160", "--stdout", text]
    rate, samples = 22_050, np.frombuffer(subprocess.run(command, check=True, capture_output=True).stdout[44:], "<i2")
    return resample_poly(samples / 2**15, RATE, rate).astype(np.float32)


def pause(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


@cache
def _durations():
    """The part of the voice's network that decides how many frames each phoneme lasts."""
    graph = core().read_model(voice_file())
    [lengths] = (node for node in graph.get_ops() if node.get_type_name() == "Ceiling")
    part = ov.Model([lengths.output(0)], graph.get_parameters())
    return core().compile_model(part, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def true_words(sentence):
    """When `said` says each word, by the synthesiser's own durations. It runs "of the" together: avoid that."""
    voice = _voice()
    [phonemes] = voice.phonemize(sentence)
    ids = voice.phonemes_to_ids(phonemes)  # A start mark, then each phoneme, each followed by a blank; an end mark.
    frames = _durations()([np.array([ids]), np.array([len(ids)]), np.float32([0, voice.config.length_scale, 0])])[0]
    edges = np.cumsum([0, *frames.ravel()]) * voice.config.hop_length / voice.config.sample_rate
    assert abs(edges[-1] - len(said(sentence)) / RATE) < 0.03
    words, first = [], 0
    for text, sounds in zip(sentence.split(), "".join(phonemes).split(" "), strict=True):
        last = first + len(sounds.rstrip(",.?!"))
        words.append(Word(float(edges[2 + 2 * first]), float(edges[2 + 2 * last]), text))
        first += len(sounds) + 1
    return words


def talk(sentences, pauses):
    """The sentences, each after its pause; and their words."""
    sound, words = pause(0), []
    for sentence, seconds in zip(sentences, pauses, strict=True):
        start = len(sound) / RATE + seconds
        sound = np.concatenate([sound, pause(seconds), said(sentence)])
        words += [Word(start + word.start, start + word.end, word.text) for word in true_words(sentence)]
    return sound, words


def roar(samples, level):
    """Noise in the band of voices, which swells and ebbs."""
    noise = sosfilt(
        butter(2, (300, 1500), "bandpass", fs=RATE, output="sos"), np.random.default_rng(0).normal(size=samples)
    )
    return (level * noise / noise.std() * (1 + 0.2 * np.sin(np.arange(samples) / RATE))).astype(np.float32)


def windows(sound):
    return np.pad(sound, (0, -len(sound) % WINDOW)).reshape(-1, 1, WINDOW)


def listen(sound, recogniser=None, **settings):
    """The lines that indexing would get, with no file or batches."""
    recogniser = recogniser or Models(Settings(**settings)).speech

    def recognise(clip):
        (future := Future()).set_result(recogniser.transcribe([clip])[0])
        return future

    listener = Listener(recognise, recogniser.language_of)
    for window in windows(sound):
        listener.hear(window)
    listener.finish()
    return listener.lines()


def matched(truth, lines):
    """Pairs of a word as said and as heard."""
    heard = [word for line in lines for word in line.words]
    plain = ([re.sub(r"\W", "", word.text.lower()) for word in words] for words in (truth, heard))
    blocks = SequenceMatcher(None, *plain, autojunk=False).get_matching_blocks()
    return [(truth[a + n], heard[b + n]) for a, b, size in blocks for n in range(size)]
