"""What the three indices hold. `docs/elasticsearch.md` describes them for those who query them."""

import hashlib
import os
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, Literal

from storyreel.core.dates import first_and_last_day
from storyreel.core.records import LabelledSegment, Line, Passage
from storyreel.store.backends.sqlite.keywords import PASSAGE_BITS, keyword_rows
from storyreel.store.backends.sqlite.scope import facets_of
from storyreel.store.reader import Reader

Index = Literal["videos", "segments", "passages"]
Documents = dict[int, dict[str, Any]]
"""By key, which is also the document's id."""
Labeller = Callable[[Reader, int], list[LabelledSegment]]

# Lucene refuses a term of over 32,766 bytes.
LONGEST_TERM = 1000
KEYWORD, TEXT = {"type": "keyword", "ignore_above": 8000}, {"type": "text"}
LONG, DOUBLE, DATE = {"type": "long"}, {"type": "double"}, {"type": "date", "format": "strict_date_optional_time"}
# Stemming is done in Python, so that SQLite and every kind of cluster agree on what a word is.
STEMS = {"type": "text", "analyzer": "whitespace"}
KEYS = {"key": LONG, "video": LONG}
OF_A_PART = {**KEYS, "video_id": KEYWORD, "id": KEYWORD, "start": DOUBLE, "end": DOUBLE}
CONTENT = {"transcript": TEXT, "screen_text": TEXT, "key_words": KEYWORD, "concepts": KEYWORD}
FIELDS: dict[Index, dict[str, Any]] = {
    "videos": {
        **KEYS,
        **dict.fromkeys(("video_id", "id", "tags", "rights", "paths", "folders", "facets"), KEYWORD),
        "title": {**TEXT, "fields": {"keyword": KEYWORD}},
        "description": TEXT,
        "date": DATE,
        "date_end": DATE,
        "duration": DOUBLE,
        **CONTENT,
        # Stored but not indexed, so that no catalogue can add a field to the mapping. `facets` holds the values.
        "fields": {"type": "object", "enabled": False},
    },
    "segments": {**OF_A_PART, **CONTENT},
    "passages": {**KEYS, "stems": STEMS, "bridge": STEMS},
}


def term(text: str) -> str:
    """Any path or value as one valid term."""
    text = os.fsencode(text).decode(errors="backslashreplace")
    return text if len(text) <= LONGEST_TERM else hashlib.sha256(text.encode()).hexdigest()


def facet_term(name: str, value: str) -> str:
    return term(f"{name.replace('=', '==')}={value}")


def written(reader: Reader, video: int, start: float, end: float) -> dict[str, str]:
    """Nothing where there is no text, so that a document from before the field existed is still right."""
    lines = (line for line in reader.tracks.lines(video, "screen", start, end) if line.start < end and start < line.end)
    text = "\n".join(dict.fromkeys(line.text for line in lines))
    return {"screen_text": text} if text else {}


def documents_of(reader: Reader, video: int, label: Labeller) -> dict[Index, Documents]:
    """There are none for a video that has gone."""
    if not (paths := [PurePath(path) for path in sorted(reader.files.paths_of(video), key=os.fsencode)]):
        return {index: {} for index in FIELDS}
    video_id, duration = reader.facts(video).id, reader.duration(video)
    transcript = reader.parts(Line, video)
    about, first_key = reader.metadata(video), video << PASSAGE_BITS
    names, facets = {"video": video, "video_id": video_id, "id": about.id}, sorted(facets_of(about, transcript))
    segments: list[dict[str, Any]] = [
        {
            **names,
            "start": each.start,
            "end": each.end,
            "transcript": " ".join(
                line.text
                for line in reader.parts_during(Line, video, each.start, each.end).values()
                if each.start <= (line.start + line.end) / 2 < each.end
            ),
            **written(reader, video, each.start, each.end),
            "key_words": each.words,
            "concepts": each.concepts,
        }
        for each in label(reader, video)
    ]
    whole = {
        **names,
        **{name: getattr(about, name) for name in ("title", "description", "rights", "fields")},
        **(dict(zip(("date", "date_end"), first_and_last_day(about.date), strict=True)) if about.date else {}),
        "tags": list(about.tags),
        "duration": duration,
        "paths": [term(str(path)) for path in paths],
        "folders": sorted({term(str(folder)) for path in paths for folder in path.parents}),
        "facets": [facet_term(*facet) for facet in facets],
        "transcript": " ".join(line.text for line in transcript),
        **written(reader, video, 0, duration),
        **{name: sorted({key for each in segments for key in each[name]}) for name in ("key_words", "concepts")},
    }
    passages = [
        {"video": video, "stems": stems, "bridge": bridge}
        for _, stems, bridge in keyword_rows(video, reader.parts(Passage, video))
    ]
    listed: dict[Index, list[dict[str, Any]]] = {"videos": [whole], "segments": segments, "passages": passages}
    return {
        index: {key: {"key": key, **document} for key, document in enumerate(documents, first_key)}
        for index, documents in listed.items()
    }
