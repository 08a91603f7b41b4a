"""BiDNN, BiLDA, word2vec and tf-idf, against their equations and planted truth."""

import math

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from storyreel.core.vectors import unit
from storyreel.linker.bidnn import CODE, fit_bidnn
from storyreel.linker.bilda import BETA, fit_bilda, topics_for
from storyreel.linker.gibbs import sample_topics
from storyreel.linker.learning import fit_apart, fit_model, start_fitter
from storyreel.linker.model import Contents, LinkModel
from storyreel.linker.vocabulary import Concepts, Token, fit_vocabulary, telling_words
from storyreel.linker.word2vec import fit_word2vec


@pytest.fixture(scope="module")
def paired():
    """Speech and pictures that are two unrelated views of one hidden subject, and a network fitted to most of them."""
    random = np.random.default_rng(0)
    hidden = random.normal(size=(1100, 8))
    speech, pictures = (
        unit(hidden @ random.normal(size=(8, width)) + random.normal(size=(1100, width))) for width in (40, 60)
    )
    return fit_bidnn(speech[100:], pictures[100:]), speech[:100], pictures[:100]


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
        network.embed(speech, 0 * pictures) @ network.embed(0 * speech, pictures).T,
    ):
        assert (scores.argmax(axis=1) == np.arange(100)).mean() > 0.85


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
    concepts = Concepts([f"concept {n}" for n in range(30)], concept_vectors, np.zeros(0))
    given = Contents([], speech, pictures, words), concepts, 30
    apart, here = LinkModel.from_bytes(fit_apart(*given, word2vec=True)), fit_model(*given, word2vec=True)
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
