"""What linking needs of each segment, worked out once: a short vector and a bag of words, each with its context."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from storyreel.core.records import Floats
from storyreel.core.vectors import unit
from storyreel.linker.bidnn import CODE
from storyreel.linker.contents import Contents
from storyreel.linker.context import CONTEXT_SEGMENTS, blend, context_weights
from storyreel.linker.model import LinkModel
from storyreel.linker.vocabulary import KEY_COUNT, Bag

PICTURE_WIDTH, SPEECH_WIDTH = 128, 60
WIDTH = PICTURE_WIDTH + SPEECH_WIDTH + CODE
CODES = slice(PICTURE_WIDTH + SPEECH_WIDTH, WIDTH)
# Each part's share of the inner product.
PICTURE_WEIGHT, SPEECH_WEIGHT, BIDNN_WEIGHT = 1.0, 0.5, 4.0
BAG_WORDS = 64
FLOAT16_ONE = 0x3C00

# A bag lists its words heaviest first, and is padded with weights of 0.
BAG = np.dtype([("words", "<u2", BAG_WORDS), ("weights", "<f2", BAG_WORDS)])
ROW = np.dtype(
    [
        ("start", "<f8"),
        ("end", "<f8"),
        ("time", "<f8"),
        ("vector", "<f2", WIDTH),
        ("own", BAG),
        ("context", BAG),
        ("concepts", "<i2", KEY_COUNT),
    ]
)
Rows = NDArray[Any]


def parts_of(model: LinkModel, speech: Floats, pictures: Floats) -> tuple[Floats, Floats, Floats]:
    """The pictures, the meaning and the BiDNN's code, as unit rows."""
    x1, x2 = model.speech.centred(speech), model.pictures.centred(pictures)
    codes = model.bidnn.code(x1, x2) if model.bidnn else np.zeros((len(x1), CODE), np.float32)
    return unit(x2 @ model.pictures.axes), unit(x1 @ model.speech.axes), codes


def joined(model: LinkModel, parts: Iterable[Floats]) -> Floats:
    """Shorter where a modality is missing. At unit length, silent segments would be drawn to each other."""
    weights = PICTURE_WEIGHT, SPEECH_WEIGHT, BIDNN_WEIGHT * model.trust
    return np.hstack([(weight / sum(weights)) ** 0.5 * part for part, weight in zip(parts, weights, strict=True)])


def vector_of(model: LinkModel, speech: Floats, picture: Floats) -> Floats:
    """Of one picture and one meaning, with no context."""
    return unit(joined(model, parts_of(model, speech[None], picture[None]))[0])


def codes_of(vectors: Floats) -> Floats:
    """The rows' vectors with nothing but the BiDNN's code, at unit length."""
    codes = np.zeros(vectors.shape, np.float32)
    codes[..., CODES] = unit(vectors[..., CODES])
    return codes


def make_rows(model: LinkModel, contents: Contents) -> Rows:
    """For all of one video's segments."""
    parts = parts_of(model, contents.speech, contents.pictures)
    context, rows = context_weights(*parts[:2]), np.zeros(len(contents.segments), ROW)
    for name in ("start", "end", "time"):
        rows[name] = [getattr(segment, name) for segment in contents.segments]
    rows["vector"] = joined(model, (unit(blend(context, part)) for part in parts))
    rows["concepts"] = model.concepts.label(contents.pictures)
    bags = [model.vocabulary.bag(words) for words in contents.words]
    for number, weights in enumerate(context.tolist()):
        mixed: Bag = defaultdict(float)
        for neighbour, share in enumerate(weights, number - CONTEXT_SEGMENTS):
            for word, weight in bags[neighbour].items() if share else ():
                mixed[word] += share * weight
        put_bag(rows["own"][number], bags[number])
        put_bag(rows["context"][number], mixed)
    return rows


def are_whole(data: bytes) -> bool:
    """Whether stored rows have come back undamaged, as far as their values show."""
    if len(data) % ROW.itemsize:
        return False
    rows = np.frombuffer(data, ROW)
    # Among float16's bit patterns, those of finite values of up to 1 come first.
    parts = rows["vector"], rows["own"]["weights"], rows["context"]["weights"]
    is_bounded = all((part.view(np.uint16) & 0x7FFF).max(initial=0) <= FLOAT16_ONE for part in parts)
    return is_bounded and bool((rows["start"] < rows["end"]).all())


def put_bag(slot: Any, bag: Bag) -> None:
    words, weights = np.array(list(bag), np.int64), unit(np.array(list(bag.values())))
    kept = np.argsort(-weights, kind="stable")[:BAG_WORDS]
    slot["words"][: len(kept)], slot["weights"][: len(kept)] = words[kept], weights[kept]


def words_in(bag: Any) -> NDArray[Any]:
    return bag["words"][bag["weights"] > 0].astype(np.int64)
