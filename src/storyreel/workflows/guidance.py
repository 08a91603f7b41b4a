"""Gathers a summary's guide images, and leans its search towards those that can be trusted."""

from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from storyreel.core.options import SummaryOptions
from storyreel.core.records import Floats, Guide, Integers, Mask
from storyreel.core.settings import Settings
from storyreel.linker.subjects import subjects_of_pictures
from storyreel.search.ranking import Search
from storyreel.summarizer.frames import Guides
from storyreel.tracks.picture_search import PictureSearch
from storyreel.workflows.ask import Answerer

# A guide that fits the query worse than this is about something else, if the archive has a picture that matches.
# Otherwise the model may not know the subject, which is when guides are needed most.
LEAST_GUIDE_STRENGTH = -1.0
PICTURES_AT_ONCE, PICTURES_ASKED = 4, 24


class Guidance(NamedTuple):
    guides: Guides
    credits: list[Guide]
    notices: list[str]


def guidance_for(answerer: Answerer, search: Search | None, settings: Settings, options: SummaryOptions) -> Guidance:
    own, web = options.get("images"), options.get("web_images")
    web_query = search.query.text if search and (settings.web_images if web is None else web) else ""
    vectors = np.zeros((0, answerer.reader.width("keyframes")), np.float32)
    credits, notices = list[Guide](), list[str]()
    if own or web_query:
        from storyreel.media.images import square
        from storyreel.summarizer.guides.own import own_pictures
        from storyreel.summarizer.guides.web import web_pictures

        encoder = answerer.models.pictures
        fetched, notices = web_pictures(web_query, settings) if web_query else ([], [])
        pictures = chain(own_pictures(Path(own), notices) if own else (), fetched)
        for some in batched(pictures, PICTURES_AT_ONCE, strict=False):
            vectors = np.vstack([vectors, encoder.promptly.encode([square(image, encoder.side) for image, _ in some])])
            credits += [credit for _, credit in some]
    if search and credits:
        fits = may_show_the_query(search, vectors, answerer.videos)
        if not fits.all():
            notices.append(
                f"{(~fits).sum()} of {len(fits)} guide images do not seem to show the query, and were left out."
            )
        vectors, credits = vectors[fits], [credit for credit, fit in zip(credits, fits, strict=True) if fit]
        search.steer(vectors)
    return Guidance(Guides(vectors, subjects_of_pictures(answerer.reader, vectors)), credits, notices)


def may_show_the_query(search: Search, pictures: Floats, videos: Integers | None) -> Mask:
    for judge in (each for each in search.finders if isinstance(each, PictureSearch) and not each.is_by_example):
        if any(hit.strength >= 0 for hit in judge.find(PICTURES_ASKED, videos)):
            return judge.strengths(pictures) >= LEAST_GUIDE_STRENGTH
    return np.ones(len(pictures), bool)
