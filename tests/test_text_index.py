"""One contract for every store, against a plain reading of the same passages."""

import numpy as np
import pytest
from clusters import STORES
from hypothesis import given, settings
from hypothesis import strategies as st
from inside import folder_of, workspace_of
from planted import finish, plant

from storyreel import Archive, Metadata
from storyreel.core.filters import Filters
from storyreel.core.records import Passage
from storyreel.core.words import stems_of, words_of
from storyreel.store.backends.elasticsearch.cluster import Cluster
from storyreel.store.backends.elasticsearch.connection import PAGE_HITS
from storyreel.store.backends.elasticsearch.text_index import BUCKETS, TERMS_VALUES
from storyreel.store.reader import reading

WORDS = ["storm", "boats", "harbour", "re-election", "what's", "café", "東京", "OR", 'a"b', "*"]
STEMS = sorted({stem for word in WORDS for stem in stems_of(words_of(word, "en"))})
TERMS = st.dictionaries(
    st.lists(st.sampled_from([*STEMS, "absent"]), min_size=1, max_size=2).map(tuple), st.integers(1, 5), max_size=4
)
VIDEOS = st.none() | st.lists(st.integers(1, 30), unique=True).map(lambda each: np.array(sorted(each), np.int64))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small_models):
    random = np.random.default_rng(0)
    with Archive(tmp_path_factory.mktemp("words") / "a", **small_models) as archive:
        for video in range(30):
            lines = [" ".join(random.choice(WORDS, 4)) for _ in range(5)]
            plant(archive, f"/v/{video}.mp4", random.normal(size=(5, 32)), random.normal(size=(5, 384)), lines)
        finish(archive)
        archive.remove("/v/7.mp4")
        return archive.path


@pytest.fixture(scope="module", params=STORES)
def store(request, folder, small_models, cluster_settings):
    with (
        Archive(folder, **small_models, **cluster_settings(request.param)) as archive,
        workspace_of(archive).searching() as reader,
    ):
        stems = {
            (video, number): stems_of(words_of(passage.text, passage.language), passage.language)
            for video in reader.live_numbers().tolist()
            for number, passage in enumerate(reader.parts(Passage, video))
        }
        yield reader.text_index, stems


def holds(stems, term):
    return f" {' '.join(term)} " in f" {' '.join(stems)} "


def ranked(keys, stems, terms, videos):
    keys = [key for key in keys if videos is None or key[0] in videos]
    return sorted(
        keys, key=lambda key: (-sum(weight for term, weight in terms.items() if holds(stems[key], term)), key)
    )


@settings(max_examples=25)
@given(TERMS, VIDEOS, st.sampled_from([-1, 1, 20]))
def test_passages_with_any_term(store, terms, videos, limit):
    index, stems = store
    expected = ranked([key for key in stems if any(holds(stems[key], term) for term in terms)], stems, terms, videos)
    assert index.with_any(terms, videos, limit) == (expected if limit < 0 else expected[:limit])


@settings(max_examples=25)
@given(st.lists(st.sampled_from(STEMS), min_size=1, max_size=3).map(tuple), TERMS, VIDEOS)
def test_passages_in_which_a_phrase_may_start(store, phrase, terms, videos):
    index, stems = store
    found = index.with_phrase(phrase, terms, videos)
    assert found == ranked(found, stems, terms, videos)
    for (video, number), own in stems.items():
        following = [stem for later in range(number + 1, 5) for stem in stems[video, later]]
        if holds(own + following[: len(phrase) - 1], phrase) and (videos is None or video in videos):
            assert (video, number) in found
        elif not holds(own + following, phrase):
            assert (video, number) not in found


@settings(max_examples=15)
@given(TERMS)
def test_counts(store, terms):
    (index, stems), videos = store, np.array([9, 2, 8, 99])
    holding = [[key[0] for key in stems if holds(stems[key], term)] for term in terms]
    assert index.frequencies(list(terms)) == list(map(len, holding))
    assert index.mentions(list(terms), videos).tolist() == [[each.count(video) for video in videos] for each in holding]


@pytest.mark.parametrize("name", STORES)
def test_awkward_values_filter_exactly(name, tmp_path, small_models, cluster_settings):
    fields = [{"a=b": "c"}, {"a": "b=c"}, {"a": "x" * 40_000}, {"a": "x" * 40_001}, {"a.b": "*"}, {"a": "Ünï"}]
    with Archive(tmp_path / "a", **small_models, **cluster_settings(name)) as archive:
        for number, each in enumerate(fields):
            plant(archive, f"/\udcff {number}*/v.mp4", np.ones((1, 32)), metadata=Metadata(fields=each))
        for number, each in enumerate(fields):
            for filters in ({"fields": each}, {"folder": f"/\udcff {number}*"}):
                assert [moment.path.parent.name[2] for moment in archive.search("x", **filters)] == [str(number)]
        assert archive.search("語" * 1000 + "".join(map(chr, range(0x4E00, 0x4E00 + 1000))))


def test_what_is_remembered_of_a_word_or_a_filter_follows_the_archive(small_archive):
    def known():
        with reading(folder_of(small_archive)) as reader:
            index = reader.text_index
            passing = [index.passing(Filters.parse({"tags": tag})).tolist() for tag in ("sea", "land")]
            return index.frequencies([("storm",), ("calm",)]), passing

    for count in (1, 2):
        about = Metadata(tags=("sea",))
        plant(small_archive, f"/v/{count}.mp4", np.ones((1, 32)), np.ones((1, 384)), ["storm"], about)
        assert known() == known() == ([count, 0], [[1, 2][:count], []])
    small_archive.remove("/v/1.mp4")
    assert known() == ([1, 0], [[2], []])


def test_more_hits_and_more_videos_than_a_cluster_takes_at_once(tmp_path, small_models, cluster_settings):
    """The videos are copied by SQL, and have no segments. Their numbers are spread over more than one list of terms."""
    wanted = list(range(102, 66_000, 6))
    with Archive(tmp_path / "a", **small_models, **cluster_settings("opensearch")) as archive:
        plant(archive, "/v/1.mp4", np.ones((1, 32)), metadata=Metadata(tags=("sea",)))
        with folder_of(archive).database.write() as connection:
            numbers = f"WITH RECURSIVE n(i) AS (SELECT 6 UNION ALL SELECT i + 6 FROM n WHERE i < {wanted[-1]})"
            for copy in (
                "videos (number, id, duration) SELECT i, i, i FROM n",
                "documents SELECT i, metadata, media FROM n, documents",
                "files SELECT cast('/v/' || i AS BLOB), i, 'done', '', '', '', '' FROM n",
                "passages SELECT i, 0, 'speech', 0, 1, 'storm', 1, '' FROM n",
            ):
                connection.execute(f"{numbers} INSERT INTO {copy}")
        cluster = Cluster(folder_of(archive), archive.settings, lambda reader, video: [])
        with cluster.reading() as reader:
            videos = reader.text_index.passing(Filters.parse({"tags": "sea", "min_duration": 100}))
            assert videos.tolist() == wanted and len(wanted) > max(PAGE_HITS, BUCKETS)
            numbers = np.arange(100, 66_000)
            assert len(numbers) > TERMS_VALUES
            assert reader.text_index.with_phrase(("storm",), {}, numbers) == [(video, 0) for video in wanted]
            assert reader.text_index.mentions([("storm",)], videos).sum() == len(wanted)
        with reading(folder_of(archive)) as reader:
            assert cluster.mirror.reaches(reader)
        cluster.leave_for(None)
