"""Parakeet: quick and accurate in 25 European languages, but it cannot be told which."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from storyreel.core.errors import ModelError
from storyreel.core.records import Floats
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes.eight_bit import quickest_graph
from storyreel.models.runtimes.gpu_memory import needing_memory
from storyreel.models.runtimes.large_graphs import LargeNetwork, Plan
from storyreel.models.runtimes.on_cpu import Network
from storyreel.models.runtimes.on_gpu import half_precision
from storyreel.models.speech.clips import Heard, Passage, levelled
from storyreel.models.speech.conformer import conformer
from storyreel.models.speech.transducer import Emission, decode, transducer_step
from storyreel.models.speech.voices import SAMPLE_RATE
from storyreel.models.speech.wording import words_of
from storyreel.models.weights import open_weights

# Spectrograms (steps, bands) → (frames, width) each.
Encoder = Callable[[Sequence[Floats]], list[Floats]]

HOP, WINDOW, FFT, PREEMPHASIS = 160, 400, 512, 0.97
SYLLABLE_SECONDS = 0.2


class Parakeet:
    """The encoder runs on `device` through torch, if one is given. The decoder is small, and stays on the CPU."""

    def __init__(self, files: ModelFiles, *, streams: int, device: str = "") -> None:
        self._config = config = files.json("config.json")
        if config.get("model_type") != "parakeet_tdt":
            raise ModelError(f"model {files.name}: of the Parakeet models, only the TDT ones can be used")
        shape = config["encoder_config"]
        self._bands = csr_array(FeatureExtractor.get_mel_filters(SAMPLE_RATE, FFT, shape["num_mel_bins"]), dtype="f4")
        self._frame_seconds = shape["subsampling_factor"] * HOP / SAMPLE_RATE
        self._tokenizer = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        self._step = Network(step_graph(files, config), streams=streams, exact=True)
        self.encode = TorchEncoder(files, device) if device else self._openvino_encoder(files, streams)

    def __call__(self, passages: Sequence[Passage]) -> list[list[Heard]]:
        """It hears each sequel too: at the end of its sound it makes up an ending, and a full stop."""
        spectrograms = [self.spectrogram(levelled(np.append(each.sound, each.sequel))) for each in passages]
        encoded = self.encode(spectrograms) if passages else []
        return list(map(self._words, passages, decode(self._step, self._config, encoded), strict=True))

    def spectrogram(self, sound: Floats) -> Floats:
        """(steps, bands), each band standardised."""
        sound = np.append(sound[:1], sound[1:] - PREEMPHASIS * sound[:-1])
        frames = sliding_window_view(np.pad(sound, WINDOW // 2), WINDOW)[::HOP][: len(sound) // HOP]
        power = np.abs(rfft(frames * np.hanning(WINDOW).astype(np.float32), FFT)) ** 2
        levels = np.log((self._bands @ power.T).T + 2**-24)
        return (levels - levels.mean(axis=0)) / (levels.std(axis=0, ddof=1) + 1e-5)

    def _words(self, passage: Passage, emitted: list[Emission]) -> list[Heard]:
        """The first word has a space before it whatever its token says, since it follows another passage."""
        origin = passage.start / SAMPLE_RATE
        tokens = [Heard(origin, origin, " ")]
        for each in emitted:
            text = self._tokenizer.id_to_token(each.token).replace("▁", " ")
            start = origin + each.frame * self._frame_seconds
            end = start + max(each.frames, 1) * self._frame_seconds
            if not text.startswith("<"):  # Such as <unk>.
                tokens.append(Heard(start, end, text, probability=each.probability))
        return [passage.on_voice(word) for word in before_sequel(words_of(tokens), passage)]

    def _openvino_encoder(self, files: ModelFiles, streams: int) -> Encoder:
        probe = self.spectrogram(np.sin(np.linspace(0, 200, 4 * SAMPLE_RATE) ** 2, dtype=np.float32))[None]
        plan = Plan(files, conformer, self._config["encoder_config"], "num_hidden_layers", probe)
        network = LargeNetwork(plan, "conformer-3", streams=streams)
        return lambda spectrograms: [network(each[None])[0] for each in spectrograms]


def before_sequel(words: list[Heard], passage: Passage) -> list[Heard]:
    if not len(passage.sequel):
        return words
    # The first word of the sequel may be written early, in the pause before it.
    end = passage.voices[-1].end / SAMPLE_RATE
    own = list(takewhile(lambda word: word.start + min(word.end - word.start, SYLLABLE_SECONDS) / 2 < end, words))
    if own and len(own) < len(words):
        own[-1] = replace(own[-1], next_text=words[len(own)].text)
    return own


def step_graph(files: ModelFiles, config: dict[str, Any]) -> Any:
    width, generator = config["decoder_hidden_size"], np.random.default_rng(0)
    frames = generator.standard_normal((16, width), np.float32)
    states = np.zeros((len(frames), 2 * config["num_decoder_layers"] * width), np.float32)
    return quickest_graph(
        files,
        "transducer-3",
        lambda int8: transducer_step(open_weights(files, mapped=False), config, int8=int8),
        lambda: [[frames, generator.integers(config["vocab_size"], size=len(frames)), states]],
    )


class TorchEncoder:
    def __init__(self, files: ModelFiles, device: str) -> None:
        import torch
        from transformers import ParakeetForTDT

        # Older cards lack bfloat16, and an overflow in float16 would lose words unnoticed.
        precision = torch.bfloat16 if half_precision(device) == torch.bfloat16 else torch.float32
        model = ParakeetForTDT.from_pretrained(files.folder, dtype=precision, local_files_only=True)
        with needing_memory(f"for {files.name}"):
            self._model: Any = torch.nn.Module.to(model, device).eval()

    def __call__(self, spectrograms: Sequence[Floats]) -> list[Floats]:
        import torch
        from torch.nn.utils.rnn import pad_sequence

        batch = pad_sequence([torch.from_numpy(each) for each in spectrograms], batch_first=True)
        present = torch.arange(batch.shape[1]) < torch.tensor([len(each) for each in spectrograms])[:, None]
        with torch.inference_mode():
            model = self._model
            output = model.get_audio_features(batch.to(model.device, model.dtype), present.to(model.device))
        frames, lengths = output.pooler_output.float().cpu().numpy(), output.attention_mask.sum(-1).tolist()
        return [each[:length] for each, length in zip(frames, lengths, strict=True)]
