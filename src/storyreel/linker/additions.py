"""What each moment of a summary adds to those before it, in the words and concepts that links are explained by."""

from collections import Counter

import regex

from storyreel.core.records import Line, Span, Word
from storyreel.linker.focus import Focus
from storyreel.linker.grounds import NAMED, SURE_CONCEPT, best_of
from storyreel.linker.inspection import Inspection
from storyreel.linker.model import LinkModel, load_model
from storyreel.linker.vocabulary import Token, telling_words
from storyreel.store.reader import Reader

NEARBY_SECONDS = 30.0
EDGE_PUNCTUATION = regex.compile(r"^\p{P}+|\p{P}+$")


def additions(reader: Reader, spans: list[Span]) -> list[str]:
    model, told, sources, added = load_model(reader), set[str](), set[int](), []
    for span in spans:
        shown, said = (shown_in(reader, model, span), said_in(reader, model, span)) if model else ([], [])
        news = {"pictures": shown, "words": said}
        news = {sort: [name for name in names if name not in told][:NAMED] for sort, names in news.items()}
        parts = [f"{sort}: {', '.join(names)}" for sort, names in news.items() if names]
        added.append("; ".join(parts) or ("another moment of this source" if span.video in sources else "a new source"))
        told.update(shown, said)
        sources.add(span.video)
    return added


def shown_in(reader: Reader, model: LinkModel, span: Span) -> list[str]:
    seen = best_of(Inspection(reader, model.concepts, Focus.read(reader, span.video, span.start, span.end)).shows())
    return [model.concepts.names[each] for each in reversed(seen) if seen[each] >= SURE_CONCEPT]


def said_in(reader: Reader, model: LinkModel, span: Span) -> list[str]:
    """Its names, and the words that come up again nearby. A word that is merely rare is mostly a turn of phrase."""
    nearby = reader.parts_during(Line, span.video, span.start - NEARBY_SECONDS, span.end + NEARBY_SECONDS).values()
    mentions = Counter(token.stem for line in nearby for token in telling_words(line.text, line.language))
    tokens = [
        Token(EDGE_PUNCTUATION.sub("", word.text.strip()), token.stem)
        for line in reader.transcript(span.video, span.start, span.end)
        for word in line.words
        if span.start <= (word.start + word.end) / 2 < span.end
        for token in telling_words(word.text, line.language)
        if mentions[token.stem] > 1 or is_name(word, line)
    ]
    return model.vocabulary.key_words(tokens)


def is_name(word: Word, line: Line) -> bool:
    return word is not line.words[0] and word.text.strip()[:1].isupper()
