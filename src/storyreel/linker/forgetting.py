"""Takes a removed video's own words out of the link model, without fitting it again."""

from dataclasses import replace

from storyreel.core.words import words_of
from storyreel.linker.contents import read_contents
from storyreel.linker.model import load_model, stored_fitting
from storyreel.linker.vocabulary import Token
from storyreel.store.folder import ArchiveFolder
from storyreel.store.link_queries import StoredModel
from storyreel.store.reader import Reader, reading
from storyreel.store.writer import Writer


def words_in_videos(reader: Reader, videos: list[int]) -> set[Token]:
    return {word for video in videos for words in read_contents(reader, video).words for word in words}


def forget_words(folder: ArchiveFolder, words: set[Token]) -> None:
    """Those that no video says any more keep their numbers, under names that match nothing."""
    with reading(folder) as reader:
        if not (model := load_model(reader)) or not (fitting := stored_fitting(reader)):
            return
        vocabulary, token = model.vocabulary, fitting._replace(generation=reader.generation).token
        numbers = sorted(set(vocabulary.tokens(list(words)).tolist()))
        terms = [tuple(words_of(vocabulary.stems[number])) for number in numbers]
        gone = [number for number, term in zip(numbers, terms, strict=True) if not reader.own_text_index.has(term)]
    stems, spellings = list(vocabulary.stems), list(vocabulary.spellings)
    for number in gone:
        stems[number], spellings[number] = f" {number}", ""
    if gone:
        cleaned = replace(model, vocabulary=replace(vocabulary, stems=stems, spellings=spellings))
        Writer(folder).put_link_model(StoredModel(token, cleaned.to_bytes()))
