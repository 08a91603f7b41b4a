"""Our graphs against the libraries that define the models."""

import logging
import os
import shutil

import numpy as np
import pytest
import torch
from media import clip, photograph
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer, SiglipConfig, SiglipImageProcessor, SiglipModel

from storyreel import Archive, ModelError
from storyreel.core.vectors import unit
from storyreel.media.images import square
from storyreel.models.families import siglip
from storyreel.models.families.sentences import AnySentenceModel, PooledBert
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes import graphs
from storyreel.models.runtimes import on_cpu as runtime
from storyreel.models.runtimes.evening import EvenedWeights
from storyreel.models.runtimes.products import as_convolution, as_matrices, int8_product
from storyreel.models.weights import open_weights

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PHOTOGRAPHS = ["chelsea", "camera", "hubble_deep_field", "retina", "coins", "page"]
TEXTS = ["A dog on a Skateboard", "Überschwemmte Straße, 12.5 km", "東京の夜", "very " * 400 + "long"]


@pytest.fixture(scope="module")
def reference(models):
    return AutoModel.from_pretrained(models.pictures.files.folder).eval()


@pytest.fixture(scope="module")
def expected(reference, models):
    pixels = SiglipImageProcessor.from_pretrained(models.pictures.files.folder)(
        [photograph(n) for n in PHOTOGRAPHS], return_tensors="pt"
    )
    with torch.no_grad():
        return unit(reference.vision_model(**pixels).pooler_output.numpy())


@pytest.fixture(scope="module")
def pictures():
    return [square(photograph(name), 224) for name in PHOTOGRAPHS]


def test_exact_pictures_match_transformers(models, pictures, expected):
    encoder = siglip.PictureTower(models.pictures.files, streams=1, exact=True)
    assert (encoder(pictures) * expected).sum(axis=1).min() > 0.9995


def test_a_side_that_is_no_multiple_of_the_patch_matches_transformers(tmp_path):
    tower = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    vision = {**tower, "image_size": 48, "patch_size": 14}
    model = SiglipModel(SiglipConfig(text_config={**tower, "vocab_size": 50_000}, vision_config=vision)).eval()
    model.save_pretrained(tmp_path / "model")
    pictures = [square(photograph(name), 48) for name in PHOTOGRAPHS]
    with torch.no_grad():
        pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1
        wanted = unit(model.vision_model(pixels).pooler_output.numpy())
    encoder = siglip.PictureTower(ModelFiles(str(tmp_path / "model"), tmp_path), streams=1, exact=True)
    np.testing.assert_allclose(encoder(pictures), wanted, atol=1e-4)


def test_default_pictures_are_close_and_do_not_depend_on_the_batch(models, pictures, expected):
    together = models.pictures.encode(pictures)
    assert (together * expected).sum(axis=1).min() > 0.98
    np.testing.assert_allclose(models.pictures.encode(pictures[2:3])[0], together[2], atol=1e-3)


def test_pictures_are_right_without_bfloat16(models, pictures, expected, monkeypatch):
    monkeypatch.setattr(runtime, "has_bfloat16", lambda: False)
    assert (siglip.PictureTower(models.pictures.files, streams=1)(pictures) * expected).sum(axis=1).min() > 0.98


def product_errors(tokens, weight, form, **how):
    x = runtime.ops.parameter([-1] * (tokens.ndim - 1) + [tokens.shape[-1]], np.float32)
    got = runtime.Network(runtime.ov.Model([int8_product(x, weight, form, **how)], [x]), exact=True)(tokens)
    return np.linalg.norm(got - tokens @ weight.T, axis=-1) / np.linalg.norm(tokens @ weight.T, axis=-1)


@pytest.mark.parametrize("form", [as_matrices, as_convolution])
@pytest.mark.parametrize("shape", [(5, 96), (2, 7, 96)])
def test_both_forms_of_the_integer_product_are_close_to_the_true_one(shape, form):
    random = np.random.default_rng(0)
    weight = random.standard_normal((40, 96), np.float32)
    weight[:, 0] = 8  # As in real layers, one is far the largest.
    tokens = random.standard_normal(shape, np.float32) * random.choice(np.float32([1, 100]), (*shape[:-1], 1))
    assert product_errors(tokens, weight, form).max() < 0.05
    after_gelu = torch.nn.functional.gelu(torch.from_numpy(tokens)).numpy()
    assert product_errors(after_gelu, weight, form, of_gelu=True).max() < 0.05


def test_large_neighbours_do_not_overflow_in_the_form_for_avx2():
    tokens, weight = (np.random.default_rng(0).uniform(0.8, 1, (n, 95)).astype(np.float32) for n in (5, 40))
    assert product_errors(tokens, weight, as_convolution).max() < 0.01


def test_evened_weights_compute_the_same_and_lose_less_in_integers(models, pictures):
    config = siglip.tower_config(models.pictures.files, "vision") | {"num_hidden_layers": 3}
    weights = open_weights(models.pictures.files)
    in_floats = graphs.siglip_vision(weights, config, int8=False)
    evened = EvenedWeights(weights, in_floats, graphs.siglip_vision_feeds(config), siglip.probe_photos(224))

    def vectors(weights, *, int8):
        network = runtime.Network(graphs.siglip_vision(weights, config, int8=int8), exact=True)
        return np.concatenate([network(each[None]) for each in pictures[:4]])

    wanted = vectors(weights, int8=False)
    np.testing.assert_allclose(vectors(evened, int8=False), wanted, atol=2e-3)
    plain_error, evened_error = (np.linalg.norm(vectors(each, int8=True) - wanted) for each in (weights, evened))
    assert evened_error < plain_error


def test_a_processor_that_gets_int8_wrong_falls_back_to_floats(models, pictures, monkeypatch, tmp_path, caplog):
    """On the first two layers of the real model."""
    right, whole = graphs.int8_product, siglip.tower_config
    monkeypatch.setattr(siglip, "tower_config", lambda *arguments: whole(*arguments) | {"num_hidden_layers": 2})
    monkeypatch.setattr(graphs, "int8_product", lambda x, weight, **how: right(x, weight.clip(-0.02, 0.02), **how))
    caplog.set_level(logging.INFO, "storyreel")
    files = ModelFiles(str(models.pictures.files.folder), tmp_path)
    got, expected = (siglip.PictureTower(files, streams=1, exact=exact)(pictures) for exact in (False, True))
    assert (got * expected).sum(axis=1).min() > 0.998 and "not accurate on this processor" in caplog.text


def test_queries_match_transformers(models, reference):
    tokenizer = AutoTokenizer.from_pretrained(models.pictures.files.folder)
    for text in TEXTS:
        ids = tokenizer(
            text.lower(), padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        ).input_ids
        with torch.no_grad():
            assert models.pictures.text_tower(text) @ unit(reference.text_model(ids).pooler_output[0].numpy()) > 0.998


def test_sentences_match_sentence_transformers(models):
    wanted = SentenceTransformer(str(models.sentences.files.folder), device="cpu").encode(
        TEXTS, normalize_embeddings=True
    )
    quick = PooledBert(models.sentences.files, "mean_tokens", streams=1)
    assert (quick(TEXTS) * wanted).sum(axis=1).min() > 0.999
    general = AnySentenceModel(models.sentences.files)
    np.testing.assert_allclose(general(TEXTS), wanted, atol=1e-5)
    assert general([]).shape == models.sentences.encode([]).shape == (0, 384)


def test_a_model_folder_that_lacks_files_is_named(tmp_path, films):
    (tmp_path / "model").mkdir()
    with pytest.raises(ModelError, match=r"model has no config.json, model.safetensors"):
        Archive(tmp_path / "a", picture_model=str(tmp_path / "model")).index([films])
    assert not (tmp_path / "a").exists()


def test_any_damaged_file_that_was_prepared_is_made_again(small_models, storyreel, videos, tmp_path):
    (concepts := tmp_path / "concepts.txt").write_text("harbour\nboat\n")  # Each is encoded anew, twice.
    cache = {"STORYREEL_CACHE_DIR": str(tmp_path / "cache"), "STORYREEL_CONCEPTS": str(concepts)}
    clip(videos / "a.mp4", 1, (0, 1, "the harbour"))
    small = "--picture-model", small_models["picture_model"], "--sentence-model", MINILM
    first = storyreel("query", "harbour", "--videos", videos, *small, **cache)
    prepared = [file for file in (tmp_path / "cache").glob("prepared/*/*/*") if file.name != "contents.json"]
    assert first.returncode == 0 and {".xml", ".bin", ".npy"} <= {file.suffix for file in prepared}
    for file in prepared:
        os.truncate(file, file.stat().st_size // 2)
    again = storyreel("query", "harbour", **cache)
    assert (again.returncode, again.stdout) == (0, first.stdout) and "(again)" in again.stderr
    assert "Preparing" not in storyreel("query", "harbour", **cache).stderr


def test_a_home_that_cannot_be_written_is_named_with_the_way_out(small_models, storyreel, videos, tmp_path):
    (home := tmp_path / "home").touch()  # No folder can be made in a file, even by root.
    clip(videos / "a.mp4", 1)
    environment = {"STORYREEL_CACHE_DIR": str(home / "cache")}
    said = storyreel("index", videos, "--picture-model", small_models["picture_model"], **environment).stderr
    assert f"cannot write to the cache at {home}" in said and "Set STORYREEL_CACHE_DIR" in said
    said = storyreel("index", videos, HF_HOME=str(home / "hub"), STORYREEL_CACHE_DIR=str(tmp_path / "cache")).stderr
    assert f"cannot be saved in {home}" in said and "Set HF_HOME" in said and "Traceback" not in said


def test_a_model_of_another_kind_is_refused(tmp_path, films, models):
    shutil.copytree(models.sentences.files.folder, tmp_path / "model", copy_function=os.symlink)
    (tmp_path / "model" / "tokenizer.model").touch()
    with pytest.raises(ModelError, match="is a bert, not a fixed-resolution SigLIP 2"):
        Archive(tmp_path / "a", picture_model=str(tmp_path / "model")).index([films])
