"""Whisper, through CTranslate2: it tells which language it hears, and can be told which to write."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from ctranslate2 import StorageView, models
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from storyreel.core.allocator import give_back_memory
from storyreel.core.children import Child
from storyreel.core.records import Floats
from storyreel.core.threads import one_blas_thread
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes.gpu_memory import needing_memory
from storyreel.models.runtimes.graphs import whisper_encoder
from storyreel.models.runtimes.large_graphs import LargeNetwork, Plan
from storyreel.models.runtimes.on_gpu import prepare_ctranslate2
from storyreel.models.speech.clips import CLIP_SAMPLES, Clip, Heard, Passage, joined, levelled
from storyreel.models.speech.segments import SECONDS_PER_TIMESTAMP, Segment, read_segments, settle
from storyreel.models.speech.voices import SAMPLE_RATE
from storyreel.models.speech.wording import words_of

# It was trained to write no more than this for a clip. Hindi needs twice as many for 30 s, and Georgian four times.
MAX_TOKENS = 224
# Whisper's own tests of whether it has heard words or made them up.
MAX_NO_SPEECH, MIN_LOG_PROBABILITY = 0.6, -1.0
# Below this the words are noise, whatever the model thinks of the chance of silence.
HOPELESS_LOG_PROBABILITY = -1.5
# Attention moves on to a word this long before it is said.
ATTENTION_LEAD_SECONDS = 0.15
SHORTEST_TO_TELL, FEW_WORDS_SECONDS = 1.0, 2.0
SURE, SURE_OF_FEW_WORDS = 0.7, 0.9
# With less padding than this, or a shorter window, it does not notice that the speech has ended.
PADDING, SHORTEST_WINDOW = 3 * SAMPLE_RATE, 10 * SAMPLE_RATE
BRIEF_TOKENS_A_SECOND = 7


class Whisper:
    """`streams` calls can run side by side, on a core each or on the GPU."""

    def __init__(self, files: ModelFiles, *, streams: int, on_gpu: bool = False) -> None:
        device, precision = ("cuda", prepare_ctranslate2("cuda")) if on_gpu else ("cpu", "int8")
        self._features = FeatureExtractor(files.json("config.json")["num_mel_bins"])
        self._encoder = None if on_gpu else self._openvino_encoder(files, streams)
        with needing_memory(f"for {files.name}"):
            self._model = models.Whisper(
                str(converted_folder(files, with_encoder=on_gpu)),
                device,
                compute_type=precision,
                inter_threads=streams,
                intra_threads=1,
            )
        give_back_memory()
        self._vocabulary = tokenizers.Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        self._suppressed = get_suppressed_tokens(self._tokenizer("en"), [-1])

    def knows(self, language: str) -> bool:
        if not self._model.is_multilingual:
            return language == "en"
        return self._vocabulary.token_to_id(f"<|{language}|>") is not None

    def language_of(self, passage: Passage) -> str:
        """Nothing, if it is not sure. The sound is padded to the next second, not to 30 s, for a fifth of the work."""
        if passage.voiced_seconds < SHORTEST_TO_TELL:
            return ""
        sound = levelled(passage.sample().sound)
        [chances] = self._chances(self._encode([sound], (len(sound) // SAMPLE_RATE + 1) * SAMPLE_RATE))
        # A few words, or a name, can sound like any language.
        least = SURE if passage.voiced_seconds >= FEW_WORDS_SECONDS else SURE_OF_FEW_WORDS
        return next((language for language, chance in chances.items() if chance >= least), "")

    def __call__(self, clips: Sequence[Clip], *, told: bool) -> list[list[Heard]]:
        """Unless `told`, a clip's language is only a hint.

        Whisper stops at its limit of tokens, in a loop, and often at a pause, so what is left is sent in again.
        """
        # A CPU gains little from a batch, and each clip in one holds over 100 MB.
        size = 1 if self._encoder else len(clips) or 1
        batches = (clips[at : at + size] for at in range(0, len(clips), size))
        tries = [each for batch in batches for each in self._try(batch, told, CLIP_SAMPLES, MAX_TOKENS)]
        rests = [rest for _, left in tries for rest in left]
        later = iter(self(rests, told=True) if rests else [])
        return [words + [word for _ in left for word in next(later)] for words, left in tries]

    def briefly(self, clip: Clip, *, told: bool) -> list[Heard]:
        """A short clip at half the cost, by padding it less. Whatever that leaves unheard is heard in the usual way."""
        length = clip.passages[-1].end - clip.passages[0].start
        seconds = min(max(length + PADDING, SHORTEST_WINDOW), CLIP_SAMPLES) // SAMPLE_RATE
        [(words, left)] = self._try([clip], told, seconds * SAMPLE_RATE, seconds * BRIEF_TOKENS_A_SECOND)
        return words + [word for later in self(left, told=True) for word in later]

    def _try(self, clips: Sequence[Clip], told: bool, samples: int, most: int) -> list[tuple[list[Heard], list[Clip]]]:
        """Each clip's words, and the parts of it that are still to be heard."""
        passages, languages = [joined(clip.passages) for clip in clips], [clip.language for clip in clips]
        encoded = self._encode([passage.sound for passage in passages], samples)
        # Each stage frees over 100 MB in a thread of its own, which the next stage's thread could not use.
        give_back_memory()
        if not told:
            languages = list(map(likeliest, self._chances(encoded), languages, strict=True))
            give_back_memory()
        results = self._model.generate(
            StorageView.from_array(encoded),
            [self._tokenizer(language).sot_sequence for language in languages],
            beam_size=1,
            max_length=2 * most,  # CTranslate2 keeps half for a prompt.
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )
        give_back_memory()
        tries = []
        for number, (passage, language, result) in enumerate(zip(passages, languages, results, strict=True)):
            tokens = result.sequences_ids[0] if was_speech(result, passage) else []
            written = read_segments(tokens, self._tokenizer(language).timestamp_begin)
            segments, left = settle(passage, written, ran_out=len(tokens) >= most)
            words = self._words(encoded[number : number + 1], passage, segments, language)
            tries.append((words, [Clip((part,), language) for part in left]))
        give_back_memory()
        return tries

    def _words(self, encoded: Floats, passage: Passage, segments: list[Segment], language: str) -> list[Heard]:
        """Each token is timed by where the decoder's attention rests as it writes it."""
        if not segments:
            return []
        tokenizer, tokens = self._tokenizer(language), [token for segment in segments for token in segment.tokens]
        seconds = min(segments[-1].end or np.inf, len(passage.sound) / SAMPLE_RATE)
        steps = 2 * max(round(seconds / SECONDS_PER_TIMESTAMP), 8)
        [aligned] = self._model.align(StorageView.from_array(encoded), tokenizer.sot_sequence, [tokens], steps)
        origin = passage.start / SAMPLE_RATE + ATTENTION_LEAD_SECONDS
        starts = {token: origin + frame * SECONDS_PER_TIMESTAMP for token, frame in reversed(aligned.alignments)}
        texts, groups = tokenizer.split_tokens_on_unicode(tokens)
        spans = pairwise(accumulate(map(len, groups), initial=0))
        timed = (
            Heard(starts[first], starts[last], text.replace("\ufffd", ""), language)
            for text, (first, last) in zip(texts, spans, strict=True)
        )
        return [passage.on_voice(word) for word in words_of(timed)]

    def _encode(self, sounds: Sequence[Floats], samples: int) -> Floats:
        with one_blas_thread:
            spectrograms = [self._spectrogram(sound, samples) for sound in sounds]
        if self._encoder:
            return np.concatenate(list(map(self._encoder, spectrograms)))
        return np.array(self._model.encode(StorageView.from_array(np.concatenate(spectrograms)), to_cpu=True))

    def _spectrogram(self, sound: Floats, samples: int) -> Floats:
        return np.ascontiguousarray(self._features(np.pad(sound, (0, samples - len(sound))))[None, :, :-1])

    def _chances(self, encoded: Floats) -> list[dict[str, float]]:
        if not self._model.is_multilingual:
            return [{"en": 1.0}] * len(encoded)
        rankings = self._model.detect_language(StorageView.from_array(encoded))
        return [{mark.strip("<|>"): chance for mark, chance in ranking} for ranking in rankings]

    def _openvino_encoder(self, files: ModelFiles, streams: int) -> LargeNetwork:
        """CTranslate2's own takes several times as long. This one is a small part of the work, so streams share it."""
        probe = self._spectrogram(np.sin(np.linspace(0, 200, SHORTEST_WINDOW) ** 2, dtype=np.float32), SHORTEST_WINDOW)
        plan = Plan(files, whisper_encoder, files.json("config.json"), "encoder_layers", probe)
        return LargeNetwork(plan, "listening-4", streams=max(streams // 2, 1))

    def _tokenizer(self, language: str) -> Tokenizer:
        return Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)


def converted_folder(files: ModelFiles, *, with_encoder: bool) -> Path:
    def convert(folder: Path) -> None:
        with Child(f"converting {files.name}") as child:
            child.call("storyreel.models.speech.whisper_weights:convert", files, folder, with_encoder)

    return files.prepared("speech-2" if with_encoder else "speech-decoder-2", convert)


def likeliest(chances: dict[str, float], expected: str) -> str:
    best = max(chances, key=chances.__getitem__)
    return best if chances[best] >= SURE or expected not in chances else expected


def was_speech(result: Any, passage: Passage) -> bool:
    """Whisper is sure of the words that it makes up for music, so a faint voice gets no benefit of the doubt."""
    if result.no_speech_prob > MAX_NO_SPEECH:
        return passage.is_clear and result.scores[0] > MIN_LOG_PROBABILITY
    return result.scores[0] > HOPELESS_LOG_PROBABILITY
