"""Our Parakeet against the one in transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import ParakeetFeatureExtractor, ParakeetForTDT, ParakeetTDTConfig
from voices import said

from storyreel import ModelError
from storyreel.core.settings import Settings
from storyreel.core.vectors import unit
from storyreel.models.encoder import once
from storyreel.models.runtimes.on_cpu import Network
from storyreel.models.speech.clips import Passage
from storyreel.models.speech.conformer import MAX_FRAMES, conformer
from storyreel.models.speech.parakeet import Parakeet
from storyreel.models.speech.passages import LONGEST, MARGIN, SEQUEL
from storyreel.models.speech.recognisers import PARAKEET, speech_files
from storyreel.models.speech.transducer import decode, transducer_step
from storyreel.models.speech.wording import text_of
from storyreel.models.weights import open_weights

TEXTS = ["Engineers will inspect the bridge tomorrow morning.", "Good evening."]


@pytest.fixture(scope="module")
def files():
    return speech_files(PARAKEET, Settings().cache_dir)


@pytest.fixture(scope="module")
def parakeet(files):
    """Under the recogniser's own key, since loading another would take ten seconds."""
    streams = Settings().workers
    return once(("parakeet", PARAKEET, streams, False), lambda: Parakeet(files, streams=streams))


@pytest.fixture(scope="module")
def small(files, tmp_path_factory):
    """Random weights, with the biases and the scaled input that other Parakeets have."""
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape |= {"num_mel_bins": 128, "subsampling_conv_channels": 8, "attention_bias": True, "convolution_bias": True}
    config = ParakeetTDTConfig(encoder_config=shape | {"scale_input": True}, decoder_hidden_size=16)
    model = ParakeetForTDT(config).eval()
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5) if "running_var" in name else tensor.normal_(0, 0.3)
    model.save_pretrained(folder := tmp_path_factory.mktemp("parakeet"))
    shutil.copy(files.folder / "tokenizer.json", folder)
    return model, speech_files(str(folder), tmp_path_factory.mktemp("cache"))


def test_the_spectrogram_is_the_references(parakeet):
    sound = said(TEXTS[0])
    expected = ParakeetFeatureExtractor(feature_size=128)(sound, sampling_rate=16_000, return_tensors="pt")
    steps = int(expected.attention_mask.sum())
    np.testing.assert_allclose(parakeet.spectrogram(sound), expected.input_features[0, :steps], atol=5e-3)


@pytest.mark.parametrize("steps", [9, 333, 8 * MAX_FRAMES])
def test_the_encoder_in_floats_is_the_references(small, steps):
    model, files = small
    spectrogram = torch.randn(1, steps, 128)
    graph = conformer(open_weights(files), files.json("config.json")["encoder_config"], int8=False)
    with torch.no_grad():
        expected = model.get_audio_features(spectrogram).pooler_output
    np.testing.assert_allclose(Network(graph, exact=True)(spectrogram.numpy()), expected, atol=1e-3)


def test_the_longest_passage_fits_the_encoder():
    assert (LONGEST + MARGIN + SEQUEL) / 16_000 < 0.08 * MAX_FRAMES - 1


def test_the_published_model_hears_what_the_reference_does_and_when(files, parakeet):
    """The reference runs in float32. Ours runs in floats for the decoder alone, and then wholly in integers."""
    config, reference = files.json("config.json"), ParakeetForTDT.from_pretrained(files.folder).eval()
    spectrograms = [parakeet.spectrogram(said(text)) for text in TEXTS]
    encoded, expected = [], []
    for spectrogram in spectrograms:
        with torch.no_grad():
            encoded.append(reference.get_audio_features(torch.tensor(spectrogram[None])).pooler_output[0].numpy())
            result = reference.generate(torch.tensor(spectrogram[None]), max_new_tokens=200)
        tokens, skips = result.sequences[0].tolist(), result.durations[0].numpy()
        steps = zip(tokens, (skips.cumsum() - skips).tolist(), strict=True)
        expected.append([(token, frame) for token, frame in steps if token != config["blank_token_id"]])
    step = Network(transducer_step(open_weights(files), config, int8=False), exact=True)
    assert [[(each.token, each.frame) for each in one] for one in decode(step, config, encoded)] == expected
    for ours, theirs in zip(parakeet.encode(spectrograms), encoded, strict=True):
        assert np.median((unit(ours) * unit(theirs)).sum(axis=-1)) > 0.99
    assert [text_of(words) for words in parakeet([Passage(0, said(text), ()) for text in TEXTS])] == TEXTS


def test_the_encoder_for_a_gpu_hears_the_same_in_a_padded_batch(files):
    on_torch = Parakeet(files, streams=1, device="cpu")
    assert [text_of(words) for words in on_torch([Passage(0, said(text), ()) for text in TEXTS])] == TEXTS


def test_a_decoder_that_never_moves_on_is_made_to():
    config = {"blank_token_id": 1, "vocab_size": 2, "durations": [0, 1], "max_symbols_per_step": 10}
    config |= {"num_decoder_layers": 1, "decoder_hidden_size": 1}
    [emitted] = decode(lambda inputs: np.float32([[9, 0, 9, 0, 0, 0]]), config, [np.zeros((3, 1), np.float32)])
    assert [each.frame for each in emitted] == [0] * 10 + [1] * 10 + [2] * 10


def test_another_kind_of_parakeet_is_refused(small, tmp_path):
    folder = shutil.copytree(small[1].folder, tmp_path / "ctc")
    (folder / "config.json").write_text(json.dumps({"model_type": "parakeet_ctc"}))
    with pytest.raises(ModelError, match="only the TDT ones"):
        Parakeet(speech_files(str(folder), tmp_path), streams=1)
