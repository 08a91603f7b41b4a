"""Filters and paging, against a plain reading of each filter over hundreds of planted videos, in every store."""

import datetime

import numpy as np
import pytest
from clusters import STORES
from hypothesis import given, settings
from hypothesis import strategies as st
from inside import workspace_of
from planted import finish, plant

from storyreel import Archive, Metadata, UsageError
from storyreel.core.filters import Filters
from storyreel.workflows.relink import Relinking

QUERY = "a harbour at dawn"
COUNT = 520  # More than go to a cluster at once, with more keyframes than any first shortlist holds.
DATES = ["", "1969", "1969-07", "1969-07-20", "1970-01-01", "1985-12", "1960/1969-07", "1969-08/..", "../1968"]


def facts(n):
    folder = "/share/rare" if n == 0 else f"/share/{'news' if n % 2 else 'news-old'}"
    metadata = Metadata(
        f"ID-{n}",
        date=DATES[n % 9],
        tags=("Sea", "Boats")[: n % 11 % 3],
        fields={"desk": ["Home", "World; Home", "Sport"][n % 7 % 3]},
    )
    return f"{folder}/{n}.mp4", 12 if n == 0 else 1 + n % 5, metadata


@pytest.fixture(scope="module")
def folder(tmp_path_factory, models):
    """The rare video matches worst of all, so no shortlist made before filtering would hold it."""
    random, query = np.random.default_rng(0), models.pictures.query(QUERY)
    with Archive(tmp_path_factory.mktemp("filters") / "a") as archive:
        for n in range(COUNT):
            path, shots, metadata = facts(n)
            pictures = random.normal(size=(shots, 768)) / 768**0.5 + (0.45 if n else 0.22) * query
            plant(archive, path, pictures, random.normal(size=(shots, 384)), ["the harbour"] * shots, metadata)
            if n == 120:  # A link model is quicker to fit to these few.
                finish(archive)
            if n == COUNT - 30:  # The rest stay out of the saved index, and have no link rows.
                workspace_of(archive).save_vector_indexes()
                Relinking(workspace_of(archive)).update(least_new_segments=10 * COUNT)
        return archive.path


@pytest.fixture(scope="module", params=STORES)
def planted(request, folder, cluster_settings):
    with Archive(folder, **cluster_settings(request.param)) as archive:
        yield archive


def days(date):
    """The first and last day that a partial date or a range could be."""
    first, last = date.split("/")[0].replace("..", "0001"), date.split("/")[-1].replace("..", "9999")
    return (first + "-01-01")[:10], (last + "-12-31"[len(last) - 4 :])[:10]


def passes(n, folder=None, date_from=None, date_to=None, tags=(), min_duration=0, max_duration=1e9, fields=None):
    path, shots, about = facts(n)
    return (
        (not folder or path.startswith(f"{folder}/"))
        and (not date_from or (about.date and days(about.date)[1] >= days(date_from)[0]))
        and (not date_to or (about.date and days(about.date)[0] <= days(date_to)[1]))
        and all(tag.title() in about.tags for tag in tags)
        and min_duration <= 30 * shots <= max_duration
        and (not fields or any(desk.title() in about.fields["desk"] for desk in fields["Desk"]))
    )


FILTERS = st.fixed_dictionaries(
    {},
    optional={
        "folder": st.sampled_from(["/share/news", "/share/news-old", "/share", "/elsewhere"]),
        "date_from": st.sampled_from(["1969", "1969-07-20", "1969-07-21", "1969-08"]),
        "date_to": st.sampled_from(["1969", "1970-01", "1985-12-01"]),
        "tags": st.lists(st.sampled_from(["sea", "BOATS"]), max_size=2),
        "min_duration": st.sampled_from([30, 61]),
        "max_duration": st.sampled_from([90, 200]),
        "fields": st.lists(st.sampled_from(["home", "sport"]), min_size=1).map(lambda desks: {"Desk": desks}),
    },
)


@settings(max_examples=40)
@given(FILTERS)
def test_the_store_lets_through_the_videos_that_pass(planted, filters):
    with workspace_of(planted).searching() as reader:
        videos = reader.text_index.passing(Filters.parse(filters))
    assert videos.tolist() == [n + 1 for n in range(COUNT) if passes(n, **filters)]


@pytest.mark.parametrize(
    "filters",
    [
        {"folder": "/share/news", "date_from": "1969-07-21", "max_duration": 90},
        {"tags": ["sea", "BOATS"], "fields": {"Desk": ["sport"]}},
        {"folder": "/elsewhere"},
    ],
)
def test_exactly_the_videos_that_pass_appear(planted, filters):
    passing = {facts(n)[0] for n in range(COUNT) if passes(n, **filters)}
    assert {str(each.path) for each in planted.search('"the harbour"', limit=10_000, **filters)} == passing
    answer, links = planted.query(QUERY, **filters), planted.links("/share/news/1.mp4", 10, **filters)
    shown = [*answer.moments, *answer.summary.moments, *links, *(link for each in answer.links for link in each)]
    assert {str(each.path) for each in shown} <= passing
    assert [len(answer.moments), len(answer.summary.moments), len(links)] == ([10, 8, 10] if passing else [0, 0, 0])


@pytest.mark.parametrize("filters", [{"folder": "/share/rare"}, {"fields": {"id": "id-0"}}, {"min_duration": 360}])
def test_a_filter_that_leaves_one_video_in_hundreds_still_fills_the_page(planted, filters):
    for found in (planted.search(QUERY, **filters), planted.links("/share/news/1.mp4", 10, **filters)):
        assert [each.path.name for each in found] == ["0.mp4"] * 10
    assert {each.path.name for each in planted.summarize(QUERY, **filters).moments} == {"0.mp4"}


@pytest.mark.parametrize("nothing", [[], {}.keys()])
def test_an_empty_list_of_what_is_allowed_allows_nothing(planted, nothing):
    for filters in ({"folder": nothing}, {"fields": {"desk": nothing}}):
        assert planted.search(QUERY, **filters) == planted.search('"the harbour"', **filters) == []
        assert planted.links("/share/news/1.mp4", 10, **filters) == list(planted.all_links(**filters)) == []
    for options in ({"folder": nothing}, {"fields": {"desk": nothing}}, {"videos": nothing}):
        answer, added = planted.query(QUERY, **options), planted.enrich(QUERY, [["ID-1"]], **options)
        assert answer.moments == answer.summary.moments == planted.summarize(**options).moments == []
        assert (added.moments, added.summary.moments, added.links) == ([[]], [], [])
    with pytest.raises(UsageError, match="videos has an empty value"):
        planted.summarize(QUERY, videos="")


def test_a_mistyped_folder_is_named_and_so_are_filters_that_nothing_passes(planted):
    named = "The archive has no video in the folder /share/nwes."
    assert planted.query(QUERY, folder="/share/nwes").notices == [named, "Nothing matches."]
    assert planted.summarize(QUERY, folder=["/share/news", "/share/nwes"]).notices == [named]
    assert planted.filter_notices(folder="/share/rare", tags="sea") == ["No video passes the filters."]
    assert planted.filter_notices(folder="/share/rare") == planted.filter_notices() == []


def test_thousands_of_folders_may_be_allowed(planted):
    folders = [*(f"/share/desk-{n}" for n in range(3000)), "/share/rare"]
    assert {each.path.name for each in planted.search(QUERY, folder=folders)} == {"0.mp4"}


def test_pages_join_up_to_the_whole_list(planted):
    whole = planted.search(QUERY, limit=400)
    assert len({(each.path, each.start) for each in whole}) == 400
    assert [each for offset in range(0, 400, 100) for each in planted.search(QUERY, limit=100, offset=offset)] == whole
    links = planted.links("/share/news/1.mp4", 10, limit=200)
    assert [
        each for offset in range(0, 200, 40) for each in planted.links("/share/news/1.mp4", 10, limit=40, offset=offset)
    ] == links


def test_dates_may_be_date_objects(planted):
    day = datetime.date(1970, 1, 1)
    assert {int(each.path.stem) % 9 for each in planted.search(QUERY, date_from=day, date_to=day, limit=50)} == {4, 7}


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"fields": {"dsek": "home"}}, "no video has a field 'dsek'; the fields are date, description, desk"),
        ({"date_from": "03/04/1970"}, "could have the day or the month first"),
        ({"date_from": "1971", "date_to": "1970-05"}, "ends .* before it starts"),
        *(({name: ""}, "has an empty value") for name in ("folder", "tags", "date_from", "date_to")),
        *(({"fields": {"desk": blank}}, "has an empty value") for blank in ("", " ", None, ["home", ""])),
        ({"folder": ["/share/rare", ""]}, "has an empty value"),
        ({"min_duration": 5, "max_duration": 4}, "minimum no more than the maximum"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_an_error(planted, filters, message):
    with pytest.raises(UsageError, match=message):
        planted.search(QUERY, **filters)
