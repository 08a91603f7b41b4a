"""BiDNN, BiLDA, word2vec and tf-idf, against their equations and planted truth."""

import math

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from storyreel.core.records import Segment
from storyreel.core.vectors import unit
from storyreel.linker.bidnn import CODE
from storyreel.linker.bidnn_training import TEMPERATURE, contrast, fit_to_reconstruct, fit_to_retrieve
from storyreel.linker.bilda import BETA, fit_bilda, topics_for
from storyreel.linker.concepts import Concepts
from storyreel.linker.contents import Contents
from storyreel.linker.context import context_weights, items_of
from storyreel.linker.gibbs import sample_topics
from storyreel.linker.kinship import LEAST_KINSHIP, ONWARD, Items, kinship, walks, word_weights
from storyreel.linker.learning import Sample, fit_apart, fit_model, start_fitter
from storyreel.linker.model import LinkModel
from storyreel.linker.vocabulary import Token, fit_vocabulary, telling_words
from storyreel.linker.word2vec import fit_word2vec


@pytest.fixture(scope="module")
def paired():
    """Speech and pictures that are two unrelated views of one hidden subject, and a network fitted to most of them."""
    random = np.random.default_rng(0)
    hidden = random.normal(size=(1100, 8))
    speech, pictures = (
        unit(hidden @ random.normal(size=(8, width)) + random.normal(size=(1100, width))) for width in (40, 60)
    )
    return fit_to_reconstruct(speech[100:], pictures[100:]), speech[:100], pictures[:100]


def test_bidnn_follows_its_equations_with_tied_central_weights(paired):
    network, speech, pictures = paired
    w, f, x1, x2 = network.weights, np.tanh, speech[0] * math.sqrt(40), pictures[0] * math.sqrt(60)
    z1 = f(w["p"] @ f(w["a1"] @ x1 + w["a1_bias"]) + w["p_bias"])
    z2 = f(w["q"].T @ f(w["a2"] @ x2 + w["a2_bias"]) + w["q_back_bias"])
    np.testing.assert_allclose(
        network.to_picture(z1[None])[0], w["b1"] @ f(w["q"] @ z1 + w["q_bias"]) + w["b1_bias"], atol=1e-5
    )
    np.testing.assert_allclose(
        network.to_speech(z2[None])[0], w["b2"] @ f(w["p"].T @ z2 + w["p_back_bias"]) + w["b2_bias"], atol=1e-5
    )
    embedded = network.embed(speech[[0, 0, 0]] * [[1], [1], [0]], pictures[[0, 0, 0]] * [[1], [0], [1]])
    np.testing.assert_allclose(embedded, unit(np.array([[*z1, *z2], [*z1, *z1], [*z2, *z2]])), atol=1e-5)
    assert embedded.shape[1] == 2 * CODE


def test_bidnn_translates_both_ways_on_segments_that_it_has_not_seen(paired):
    network, speech, pictures = paired
    for scores in (
        unit(network.to_picture(network.speech_code(speech))) @ pictures.T,
        unit(network.to_speech(network.picture_code(pictures))) @ speech.T,
    ):
        assert (scores.argmax(axis=1) == np.arange(100)).mean() > 0.85


def test_the_contrastive_loss_is_its_equation():
    random = np.random.default_rng(0)
    one, other = unit(random.normal(size=(2, 6, 4)))
    one[2] = 0
    shares, allowed = random.random((6, 6), np.float32), random.random((6, 6)) < 0.7
    pairs = [(i, j) for i, j in np.argwhere(allowed).tolist() if i != 2]
    fit = {(i, j): math.exp(one[i] @ other[j] / TEMPERATURE) for i, j in pairs}

    def chance(pair, side):
        return fit[pair] / sum(fit[each] for each in pairs if each[side] == pair[side])

    literal = -sum(shares[pair] * math.log(chance(pair, side)) for pair in pairs for side in (0, 1))
    got = contrast(*map(torch.tensor, (one, other, shares, allowed)))
    assert float(got) == pytest.approx(literal / (2 * sum(shares[pair] for pair in pairs)), rel=1e-4)


def test_walks_add_up_the_paths_of_every_length():
    edges = np.zeros((5, 5), np.float32)
    edges[0, 1], edges[1, 2], edges[2, 3] = 1, 2, 3
    edges += edges.T
    degrees = np.maximum(edges.sum(axis=1), 1e-9)
    step = ONWARD * edges / np.sqrt(np.outer(degrees, degrees))
    paths = sum(np.linalg.matrix_power(step, length) for length in range(1, 80)) * (1 - np.eye(5))
    reached = walks(np.where(edges, edges + LEAST_KINSHIP, 0))
    np.testing.assert_allclose(reached[:4], paths[:4] / paths[:4].sum(axis=1, keepdims=True), atol=1e-4)
    assert not reached[4].any()


def test_a_word_counts_for_more_where_its_pictures_are_alike():
    random = np.random.default_rng(0)
    shown = unit(random.normal(size=(60, 32)) + 2 * random.normal(size=32) * (np.arange(60) < 10)[:, None])
    said = np.zeros((60, 3), np.float32)
    said[:10, 0], said[20:40, 1], said[:10, 2] = 1, 1, 1
    apart, in_one = (word_weights(csr_array(said), shown, videos) for videos in (np.arange(60), np.arange(60) // 10))
    assert apart[0] > 4 * apart[1] and in_one[0] == pytest.approx(in_one[1], abs=0.2)


def test_a_programme_is_cut_into_items_where_its_subject_changes():
    subjects = np.eye(16, dtype=np.float32)[np.arange(32) // 2]
    assert items_of(context_weights(subjects, 0 * subjects)) == [range(at, at + 2) for at in range(0, 32, 2)]
    assert items_of(context_weights(subjects[:6:2], 0 * subjects[:3])) == [range(3)]


@pytest.mark.parametrize("videos", [120, 480])
def test_the_retrieving_code_joins_videos_on_one_subject_across_modalities(videos):
    """Each video has a look and a voice of its own, as strong as its subject. The last 40 are not trained on."""
    random, subjects = np.random.default_rng(0), np.arange(videos + 40) % 10

    def view(width):
        own = random.normal(size=(10, width))[subjects] + random.normal(size=(len(subjects), width))
        return unit(own.repeat(3, axis=0) + random.normal(size=(3 * len(subjects), width)))

    speech, pictures, known = view(40), view(60), slice(3 * videos)
    items = Items(np.arange(3 * videos).reshape(-1, 3), np.arange(videos))
    no_words = csr_array((3 * videos, 1), dtype=np.float32), np.zeros((1, 60), np.float32)
    kin = kinship(items, pictures[known], speech[known], *no_words)
    assert (kin * (subjects[:videos, None] == subjects[:videos])).sum(axis=1).mean() > 0.9
    network, new = fit_to_retrieve(speech[known], pictures[known], items, kin), slice(3 * videos, None, 3)
    scores = network.code(speech[new], 0 * pictures[new]) @ network.code(0 * speech[new], pictures[new]).T
    assert (subjects[scores.argmax(axis=1)] == subjects[:40]).mean() > 0.8


@pytest.fixture(scope="module")
def topical():
    random = np.random.default_rng(0)
    truth = [random.dirichlet(np.full(size, 0.05), 6) for size in (200, 120)]
    mixtures = random.dirichlet(np.full(6, 0.1), 500)
    words, concepts = (
        [random.choice(len(phi.T), count, p=mixture @ phi) for mixture in mixtures]
        for phi, count in zip(truth, (30, 10), strict=True)
    )
    return fit_bilda(words, concepts, (200, 120), 6), truth, mixtures, (words, concepts)


def test_bilda_recovers_planted_topics_in_both_modalities_together(topical):
    model, truth, _, _ = topical
    likeness = [unit(phi) @ unit(model.counts(m, np.arange(len(phi.T))).T).T for m, phi in enumerate(truth)]
    pairing = linear_sum_assignment(likeness[0], maximize=True)
    assert min(likeness[0][pairing].min(), likeness[1][pairing].min()) > 0.95


@pytest.mark.parametrize("source", [0, 1])
@pytest.mark.parametrize("target", [0, 1])
def test_bilda_matches_in_all_four_directions(topical, source, target):
    model, _, mixtures, documents = topical
    scores = model.vectors(source, documents[source][:100]) @ model.vectors(target, documents[target][100:]).T
    assert (mixtures[100:].argmax(axis=1)[scores.argmax(axis=1)] == mixtures[:100].argmax(axis=1)).mean() > 0.75


def test_bilda_vectors_are_equations_7_and_8(topical):
    model, document = topical[0], np.array([3, 17, 44])
    n = model.counts(1, np.arange(120)).astype(float)
    literal = [
        math.prod((n[w, j] + BETA) / (n[:, j].sum() + BETA * 120) for w in document) ** (1 / 3) for j in range(6)
    ]
    np.testing.assert_allclose(
        model.vectors(1, [document, document[:0]]), [unit(np.array(literal)), np.zeros(6)], atol=1e-5
    )


def test_the_sampler_draws_from_the_exact_posterior():
    """One word and one concept in one segment share a topic with probability (1 + α) / (1 + Kα)."""
    random, tokens = np.random.default_rng(0), np.array([0, 1], np.int32)
    draws = np.zeros((4000, 2), np.int64)
    for assigned in draws:
        sample_topics(np.zeros(2, np.int32), tokens, assigned, 1, 1, 3, 0.5, 0.01, 3, random)
    assert np.mean([a == b for a, b in draws]) == pytest.approx(1.5 / 2.5, abs=0.03)


def test_a_model_fitted_apart_is_the_one_fitted_here():
    start_fitter()
    random = np.random.default_rng(0)
    speech, pictures, concept_vectors = (unit(random.normal(size=(30, 24))) for _ in range(3))
    words = [[Token(f"word{n}", f"word{n}") for n in random.integers(40, size=12)] for _ in speech]
    concepts = Concepts([f"concept {n}" for n in range(30)], concept_vectors)
    videos = [Contents([Segment(0, 30, 15)], speech[[n]], pictures[[n]], [words[n]]) for n in range(30)]
    given = Sample(videos, 24, concepts, 30, "word2vec")
    apart, here = LinkModel.from_bytes(fit_apart(given)), fit_model(given)
    as_released = save({key.replace("paper_bidnn", "word_bidnn"): each for key, each in load(here.to_bytes()).items()})
    np.testing.assert_array_equal(
        LinkModel.from_bytes(as_released).paper_bidnn.weights["p"], here.paper_bidnn.weights["p"]
    )
    assert apart.vocabulary.stems == here.vocabulary.stems
    np.testing.assert_array_equal(apart.bilda.assignments, here.bilda.assignments)
    np.testing.assert_allclose(apart.word_inputs.words, here.word_inputs.words, atol=1e-4)
    np.testing.assert_allclose(apart.bidnn.embed(speech, pictures), here.bidnn.embed(speech, pictures), atol=1e-3)


def test_the_number_of_topics_follows_the_archive():
    assert [topics_for(segments) for segments in (1, 100, 10_000, 10**7)] == [2, 14, 140, 700]


def test_bags_are_tfidf():
    texts = "The river, the river and a bridge", "A bridge of steel", "Steel and coal in a river town"
    vocabulary = fit_vocabulary([[], *map(telling_words, texts)])
    weighed = [
        {vocabulary.spellings[n]: weight for n, weight in vocabulary.bag(telling_words(text)).items()} for text in texts
    ]
    assert weighed[0] == pytest.approx({"river": 2 / math.sqrt(5), "bridge": 1 / math.sqrt(5)})
    length = math.hypot(1, 2, 1, 2)
    assert weighed[2] == pytest.approx(
        {"steel": 1 / length, "coal": 2 / length, "river": 1 / length, "town": 2 / length}
    )


def test_word2vec_puts_the_words_of_a_planted_subject_together():
    random = np.random.default_rng(0)
    documents = [20 * subject + random.integers(20, size=15) for subject in random.integers(10, size=600)]
    vectors = unit(fit_word2vec(documents, 201))
    nearest = np.argsort(-vectors[:200] @ vectors.T, axis=1)[:, :20]
    assert (nearest // 20 == np.arange(200)[:, None] // 20).mean() > 0.99
    assert not vectors[200].any()


def test_a_concept_is_named_in_the_words_that_were_said():
    vocabulary = fit_vocabulary([telling_words("fish with spring onions")])
    assert [vocabulary.spelt(name) for name in ("fishing", "spring onion")] == ["fish", "spring onions"]
