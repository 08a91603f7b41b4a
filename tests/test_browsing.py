"""The values that filters offer, and browsing by filters alone. The filters themselves are the independent answer."""

import numpy as np
import pytest
from planted import plant

from storyreel import Archive, Metadata

DATES = ["1969-07-20", "1980/1989", "1985", "../1970", "", "1989-02"]
TAGS = [("Sport", "Football"), ("sport",), ("News, local",), ()]
FOLDERS = ["/tv/news", "/tv/news/1989", "/tv/only/one/way", "/radio"]


@pytest.fixture(scope="module")
def library(small_models, tmp_path_factory):
    random = np.random.default_rng(0)
    with Archive(tmp_path_factory.mktemp("browse") / "archive", **small_models) as archive:
        for n in range(24):
            fields = {"Camera crew": "Smith; Jones" if n % 3 else "Smith"}
            about = Metadata(date=DATES[n % 6], tags=TAGS[n // 6], rights="CC BY" if n % 2 else "", fields=fields)
            plant(archive, f"{FOLDERS[n % 4]}/{n}.mp4", random.normal(size=(2, 32)), metadata=about)
        yield archive


@pytest.mark.parametrize("filters", [{}, {"max_duration": 99, "date_from": 1960}, {"fields": {"rights": "cc by"}}])
def test_each_count_is_what_its_filter_lets_through(library, filters):
    def passing(**more):
        return {each.path for each in library.browse(limit=100, **more)}

    facets, already = library.facets(**filters), passing(**filters)
    offers = [(each, {"folder": each.value}) for each in facets.folders]
    offers += [(each, {"tags": each.value}) for each in facets.tags]
    offers += [(each, {"date_from": each.value, "date_to": each.value}) for each in facets.years]
    offers += [(each, {"fields": {name: each.value}}) for name, values in facets.fields.items() for each in values]
    assert facets.videos == len(already) and len(offers) > 10
    assert [each.videos for each, _ in offers] == [len(passing(**more) & already) for _, more in offers]


def test_values_keep_their_spelling_and_can_be_looked_for(library):
    facets = library.facets()
    assert [(each.value, each.videos) for each in facets.tags] == [("Sport", 12), ("Football", 6), ("News, local", 6)]
    assert {each.value for each in facets.folders} == {"/", "/tv", *FOLDERS}
    assert [each.value for each in facets.years] == ["1989", "1985", "1980", "1970", "1969"]
    found = library.facets("NEWS", limit=1)
    assert [each.value for each in found.folders + found.tags] == ["/tv/news", "News, local"] and not found.fields
    assert library.facets(folder=[]).videos == 0 and not library.facets(folder=[]).tags


def test_pages_cover_the_videos_once_with_the_newest_first(library):
    pages = [each for offset in range(0, 30, 5) for each in library.browse(limit=5, offset=offset)]
    assert len({each.path for each in pages}) == len(pages) == 24
    assert (pages[0].date, pages[-1].date, pages[0].start, pages[0].end) == ("1989-02", "", 0, 60)
