"""Fits the link model to a sample of segments, in a process of its own: it takes Numba and torch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from storyreel.core.children import Child
from storyreel.core.records import Floats, Integers
from storyreel.core.settings import Settings
from storyreel.core.vectors import unit
from storyreel.linker.bidnn import BiDNN
from storyreel.linker.bilda import fit_bilda, topics_for
from storyreel.linker.concepts import Concepts
from storyreel.linker.contents import Contents
from storyreel.linker.context import CONTEXT_SEGMENTS, context_weights, items_of
from storyreel.linker.model import LinkModel, WordInputs
from storyreel.linker.rows import PICTURE_WIDTH, SPEECH_WIDTH
from storyreel.linker.spaces import fit_space
from storyreel.linker.vocabulary import fit_vocabulary

# What the paper's BiDNN is given, if one is wanted.
PaperInputs = Literal["", "vectors", "word2vec"]
LEAST_EXAMPLES, MOST_ITEMS = 8, 3000
# All of a concept's usual fit would be too much to take away: in an archive of cats, "cat" is still a right label.
USUAL_SHARE, USUAL_PRIOR = 0.7, 10

_fitter = Child(
    "fitting the link models", ahead=(__name__, "storyreel.linker.gibbs", "storyreel.linker.bidnn_training")
)


def start_fitter() -> None:
    """For when a fit is coming: the seconds that its imports take then pass during other work."""
    _fitter.start()


def stop_fitter() -> None:
    _fitter.close()


@dataclass(frozen=True)
class Sample:
    """Some of an archive's videos. With no `linkable_segments`, as for one video, only the quick parts are fitted."""

    videos: list[Contents]
    sentence_width: int
    concepts: Concepts
    linkable_segments: int = 0
    paper_inputs: PaperInputs = ""

    @cached_property
    def together(self) -> Contents:
        widths = self.sentence_width, self.concepts.vectors.shape[1]
        speech, pictures = (np.zeros((0, width), np.float32) for width in widths)
        return Contents(
            [segment for video in self.videos for segment in video.segments],
            np.concatenate([speech, *(video.speech for video in self.videos)]),
            np.concatenate([pictures, *(video.pictures for video in self.videos)]),
            [words for video in self.videos for words in video.words],
        )


def paper_inputs_of(settings: Settings) -> PaperInputs:
    """Word2vec is only for the comparison with the paper, and so implies its loss."""
    is_wanted = settings.bidnn_loss == "reconstruction" or settings.bidnn_inputs == "word2vec"
    return settings.bidnn_inputs if is_wanted else ""


def fit_apart(sample: Sample) -> bytes:
    """What `fit_model` makes, in the form that `LinkModel.from_bytes` reads."""
    if not sample.linkable_segments:  # That takes NumPy alone.
        return fit_model(sample).to_bytes()
    return _fitter.call(f"{__name__}:fit_on_one_thread", sample)


def fit_on_one_thread(sample: Sample) -> bytes:
    """Threads add up in whatever order they finish, and training makes much of the difference."""
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(1)
    with threadpool_limits(1):
        return fit_model(sample).to_bytes()


def fit_model(sample: Sample) -> LinkModel:
    contents, concepts = sample.together, sample.concepts
    shown = contents.pictures.any(axis=1)
    usual = USUAL_SHARE * concepts.looks @ contents.pictures.sum(axis=0) / (shown.sum() + USUAL_PRIOR)
    spaces = fit_space(contents.speech, SPEECH_WIDTH), fit_space(contents.pictures, PICTURE_WIDTH)
    model = LinkModel(*spaces, fit_vocabulary(contents.words), replace(concepts, usual=usual), len(sample.videos))
    if not sample.linkable_segments:
        return model

    words = [model.vocabulary.tokens(each) for each in contents.words]
    labels = [each[each >= 0] for each in model.concepts.label(contents.pictures)]
    sizes = len(model.vocabulary.stems), len(concepts.names)
    bilda = fit_bilda(words, labels, sizes, topics_for(sample.linkable_segments))
    inputs = model.speech.centred(contents.speech), model.pictures.centred(contents.pictures)
    model = replace(model, bilda=bilda, bidnn=retrieving_bidnn(model, sample, *inputs))
    if sample.paper_inputs == "word2vec":
        from storyreel.linker.word2vec import fit_word2vec

        tables = WordInputs(fit_word2vec(words, sizes[0]), fit_word2vec(labels, sizes[1]))
        model, inputs = replace(model, word_inputs=tables), tables.averaged(words, labels)
    return replace(model, paper_bidnn=papers_bidnn(*inputs)) if sample.paper_inputs else model


def papers_bidnn(speech: Floats, pictures: Floats) -> BiDNN | None:
    from storyreel.linker.bidnn_training import fit_to_reconstruct

    paired = speech.any(axis=1) & pictures.any(axis=1)
    return fit_to_reconstruct(speech[paired], pictures[paired]) if paired.sum() >= LEAST_EXAMPLES else None


def retrieving_bidnn(model: LinkModel, sample: Sample, x1: Floats, x2: Floats) -> BiDNN | None:
    from storyreel.linker.bidnn_training import fit_to_retrieve
    from storyreel.linker.kinship import Items, kinship

    members, videos = list_items(model, sample.videos)
    if len(members) < LEAST_EXAMPLES or not videos.any():
        return None
    items, used = Items(members, videos), slice(members.max() + 1)
    contents = sample.together
    pictures, speech = model.pictures.reduced(contents.pictures[used]), model.speech.reduced(contents.speech[used])
    kin = kinship(items, pictures, speech, sparse_bags(model, contents)[used], looks_of_words(model))
    return fit_to_retrieve(x1, x2, items, kin)


def list_items(model: LinkModel, videos: list[Contents]) -> tuple[Integers, Integers]:
    """Each item's segments, as numbers that run on from video to video, and its video."""
    members, owners, first = [], [], 0
    for number, video in enumerate(videos):
        weights = context_weights(model.pictures.reduced(video.pictures), model.speech.reduced(video.speech))
        for item in items_of(weights):
            members.append(first + np.resize(item, CONTEXT_SEGMENTS + 1))
            owners.append(number)
        first += len(video.segments)
    return np.array(members[:MOST_ITEMS]), np.array(owners[:MOST_ITEMS])


def sparse_bags(model: LinkModel, contents: Contents) -> Any:
    from scipy.sparse import csr_array

    bags = list(map(model.vocabulary.bag, contents.words))
    words, weights = [word for bag in bags for word in bag], [each for bag in bags for each in bag.values()]
    starts = np.cumsum([0, *map(len, bags)])
    return csr_array((weights, words, starts), (len(bags), max(len(model.vocabulary.stems), 1)), np.float32)


def looks_of_words(model: LinkModel) -> Floats:
    """(words, PICTURE_WIDTH): where a picture of it would lie, for a word that is a concept's whole name."""
    vectors = model.concepts.looks
    vectors = unit(vectors - vectors.mean(axis=0)) @ unit(model.pictures.axes.T).T
    looks = np.zeros((max(len(model.vocabulary.stems), 1), PICTURE_WIDTH), np.float32)
    for stem, word in model.vocabulary.numbers.items():
        if named := [number for number, stems in model.concepts.by_stem.get(stem, ()) if len(stems) == 1]:
            looks[word] = vectors[named].mean(axis=0)
    return looks
