"""The metadata track: what the catalogue, the sidecars and the file's own tags say. Only chapters have times."""

import re
from dataclasses import replace
from pathlib import Path

from storyreel.core.languages import language_of, main_language
from storyreel.core.records import Material, Metadata, Passage
from storyreel.core.words import printable
from storyreel.models.loading import Models
from storyreel.models.roles import SENTENCES
from storyreel.tracks.evidence import Signal
from storyreel.tracks.track import Outline, TextKind, Track

DESCRIPTION_PASSAGE = re.compile(r"\S.{0,300}(?:\s|$)|\S{1,300}", re.S)


class About(Signal):
    is_timed = False


ABOUT = About()
CHAPTER = TextKind("chapter", "a chapter's title")
TITLE = TextKind("title", "the title", ABOUT)
DESCRIPTION = TextKind("description", "the description or tags", ABOUT)
# Names and catalogue fields such as "IMG_0042" have no meaning, and their vectors would match at random.
CATALOGUE = TextKind("catalogue", "the catalogue", ABOUT, has_meaning=False)
NAME = TextKind("name", "the file's name", ABOUT, has_meaning=False)


class MetadataTrack(Track):
    name, made_from, kinds = "metadata", "records", (CHAPTER, TITLE, DESCRIPTION, CATALOGUE, NAME)

    def maker(self, models: Models) -> str:
        return models.name_of(SENTENCES)

    def credit(self, material: Material, models: Models) -> str:
        return self.maker(models)

    def passages(self, outline: Outline) -> list[Passage]:
        metadata, duration = outline.metadata, outline.material.media.duration
        passages = [Passage(CHAPTER.name, chapter.start, chapter.end, chapter.text) for chapter in metadata.chapters]
        passages.append(Passage(TITLE.name, 0, duration, metadata.title))
        for text in (*DESCRIPTION_PASSAGE.findall(metadata.description), ", ".join(metadata.tags)):
            passages.append(Passage(DESCRIPTION.name, 0, duration, text.strip(), runs_on=True))
        fields = (value for name, value in metadata.fields.items() if name not in ("webpage_url", "language"))
        passages.append(Passage(CATALOGUE.name, 0, duration, ", ".join(filter(None, (metadata.id, *fields)))))
        names = sorted({printable(Path(file.path).stem) for file in outline.material.files})
        passages += [Passage(NAME.name, 0, duration, name) for name in names]
        prose = " ".join((metadata.title, metadata.description, *(chapter.text for chapter in metadata.chapters)))
        language = language_of(prose) or main_language(outline.transcript)
        return [replace(passage, language=language) for passage in passages if passage.text]


def metadata_of(material: Material) -> Metadata:
    """Copies of a video pool what is known about it. The catalogue outranks sidecars, and those the file's own tags."""
    files, metadata = material.files, Metadata()
    for source in (*(file.catalog for file in files), *(file.sidecars.metadata for file in files), material.media.tags):
        metadata = metadata.over(source)
    return metadata
