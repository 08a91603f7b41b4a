"""Fits the link model to a sample of segments, in a process of its own: it takes Numba and torch."""

from dataclasses import replace

import numpy as np

from storyreel.core.children import Child
from storyreel.core.records import Floats
from storyreel.linker.bidnn import BiDNN, fit_bidnn
from storyreel.linker.bilda import fit_bilda, topics_for
from storyreel.linker.model import Contents, LinkModel, WordInputs
from storyreel.linker.rows import PICTURE_WIDTH, SPEECH_WIDTH
from storyreel.linker.spaces import fit_space
from storyreel.linker.vocabulary import Concepts, fit_vocabulary

LEAST_PAIRS = 8
# All of a concept's usual fit would be too much to take away: in an archive of cats, "cat" is still a right label.
USUAL_SHARE, USUAL_PRIOR = 0.7, 10

_fitter = Child("fitting the link models", ahead=(__name__, "storyreel.linker.gibbs", "torch"))


def start_fitter() -> None:
    """For when a fit is coming: the seconds that its imports take then pass during other work."""
    _fitter.start()


def stop_fitter() -> None:
    _fitter.close()


def fit_apart(contents: Contents, concepts: Concepts, linkable_segments: int, word2vec: bool = False) -> bytes:
    """What `fit_model` makes, in the form that `LinkModel.from_bytes` reads."""
    if not linkable_segments:  # That takes NumPy alone.
        return fit_to_bytes(contents, concepts, linkable_segments, word2vec)
    return _fitter.call(f"{__name__}:fit_on_one_thread", contents, concepts, linkable_segments, word2vec)


def fit_on_one_thread(contents: Contents, concepts: Concepts, linkable_segments: int, word2vec: bool) -> bytes:
    """Threads add up in whatever order they finish, and training makes much of the difference."""
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(1)
    with threadpool_limits(1):
        return fit_to_bytes(contents, concepts, linkable_segments, word2vec)


def fit_to_bytes(contents: Contents, concepts: Concepts, linkable_segments: int, word2vec: bool) -> bytes:
    return fit_model(contents, concepts, linkable_segments, word2vec).to_bytes()


def fit_model(contents: Contents, concepts: Concepts, linkable_segments: int, word2vec: bool = False) -> LinkModel:
    """With no `linkable_segments`, as in an archive of one video, only the quick parts are fitted."""
    shown = contents.pictures.any(axis=1)
    usual = (
        USUAL_SHARE * concepts.vectors.astype(np.float32) @ contents.pictures.sum(axis=0) / (shown.sum() + USUAL_PRIOR)
    )
    spaces = fit_space(contents.speech, SPEECH_WIDTH), fit_space(contents.pictures, PICTURE_WIDTH)
    paired = shown & contents.speech.any(axis=1)
    model = LinkModel(*spaces, fit_vocabulary(contents.words), replace(concepts, usual=usual), int(paired.sum()))
    if not linkable_segments:
        return model

    words = [model.vocabulary.tokens(each) for each in contents.words]
    labels = [each[each >= 0] for each in model.concepts.label(contents.pictures)]
    sizes = len(model.vocabulary.stems), len(concepts.names)
    model = replace(model, bilda=fit_bilda(words, labels, sizes, topics_for(linkable_segments)))
    model = replace(
        model, bidnn=bidnn_for(model.speech.centred(contents.speech), model.pictures.centred(contents.pictures))
    )
    if word2vec and model.bidnn:
        from storyreel.linker.word2vec import fit_word2vec

        inputs = WordInputs(fit_word2vec(words, sizes[0]), fit_word2vec(labels, sizes[1]))
        model = replace(model, word_inputs=inputs, word_bidnn=bidnn_for(*inputs.averaged(words, labels)))
    return model


def bidnn_for(speech: Floats, pictures: Floats) -> BiDNN | None:
    paired = speech.any(axis=1) & pictures.any(axis=1)
    return fit_bidnn(speech[paired], pictures[paired]) if paired.sum() >= LEAST_PAIRS else None
