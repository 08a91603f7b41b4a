"""The paper's networks. As there, they re-rank a list of candidates, and nothing is diversified."""

import numpy as np

from storyreel.core.errors import UsageError
from storyreel.core.records import Direction, Floats, Integers
from storyreel.core.vectors import unit
from storyreel.linker.anchors import AnchorView
from storyreel.linker.bilda import CONCEPTS, WORDS
from storyreel.linker.contents import read_contents
from storyreel.linker.learning import LEAST_EXAMPLES, PaperInputs
from storyreel.linker.parts import Found
from storyreel.linker.rows import Rows, words_in
from storyreel.store.reader import Reader

# The anchor's modality, and the target's.
MODALITIES: dict[Direction, tuple[int, int]] = {
    "speech-speech": (WORDS, WORDS),
    "speech-picture": (WORDS, CONCEPTS),
    "picture-speech": (CONCEPTS, WORDS),
    "picture-picture": (CONCEPTS, CONCEPTS),
}


def bidnn_scores(reader: Reader, view: AnchorView, found: Found, inputs: PaperInputs) -> Floats:
    """By the BiDNN that was trained only to reconstruct."""
    model = view.model
    if not model.paper_bidnn or (inputs == "word2vec") != bool(model.word_inputs):
        raise UsageError(
            "the paper's BiDNN is not fitted yet: run `storyreel index` with the same settings. "
            f"It needs {LEAST_EXAMPLES} segments with both speech and pictures"
        )
    both = Found.joined([Found(view.rows, np.full(len(view.rows), view.video), view.weights), found])
    if model.word_inputs:
        speech, pictures = model.word_inputs.averaged(tokens_of(both.rows, WORDS), tokens_of(both.rows, CONCEPTS))
    else:
        speech, pictures = own_vectors(reader, both)
        speech, pictures = model.speech.centred(speech), model.pictures.centred(pictures)
    own, embed = len(view.rows), model.paper_bidnn.embed
    anchor = embed(unit(view.weights @ speech[:own])[None], unit(view.weights @ pictures[:own])[None])[0]
    return embed(speech[own:], pictures[own:]) @ anchor


def own_vectors(reader: Reader, found: Found) -> tuple[Floats, Floats]:
    """The segments' speech and pictures, without their context."""
    vectors: dict[tuple[int, float], tuple[Floats, Floats]] = {}
    for video in set(found.videos.tolist()):
        segments, speech, pictures, _ = read_contents(reader, video)
        vectors |= {(video, each.start): (speech[n], pictures[n]) for n, each in enumerate(segments)}
    chosen = [vectors[key] for key in zip(found.videos.tolist(), found.rows["start"].tolist(), strict=True)]
    return np.array([speech for speech, _ in chosen]), np.array([picture for _, picture in chosen])


def bilda_scores(view: AnchorView, found: Found, direction: Direction) -> Floats:
    """0 where either side lacks the modality that the direction asks of it."""
    if not (bilda := view.model.bilda):
        return np.zeros(len(found.rows))
    source, target = MODALITIES[direction]
    anchor = unit(view.weights @ bilda.vectors(source, tokens_of(view.rows, source)))
    return bilda.vectors(target, tokens_of(found.rows, target)) @ anchor


def tokens_of(rows: Rows, modality: int) -> list[Integers]:
    if modality == WORDS:
        return [words_in(bag) for bag in rows["own"]]
    return [each[each >= 0].astype(np.int64) for each in rows["concepts"]]
