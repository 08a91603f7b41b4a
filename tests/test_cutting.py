"""Where a summary's clips start and end, their order, and what is said of them."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pytest
from inside import folder_of
from media import film, scene
from planted import finish, plant

from storyreel import Archive
from storyreel.search.cutting import picture_clip, spoken_clip
from storyreel.search.fusion import Fused
from storyreel.search.placing import ClipPlacer
from storyreel.store.reader import reading
from storyreel.tracks.evidence import Evidence, Finder

SIZE, SHOT_SECONDS = (320, 180), [4, 1, 3, 0.6, 0.8, 5, 1.2, 6]
NARRATION = [
    (0.5, 2.9, "The old harbour was built"),
    (3.0, 6.3, "by fishermen from the northern islands. Their boats"),
    (6.4, 9.6, "still leave before dawn every single day of the week."),
    (12.5, 16.0, "Tourists now outnumber the sailors on the quay in summer."),
    (16.2, 21.0, "The council plans a new bridge across the wide river mouth."),
]
TALK = [
    "Hello everyone, and welcome.",
    "Honey bees live in colonies of fifty thousand workers around a single queen.",
    "Yes, well, okay.",
    "Foraging bees collect nectar from flowers and carry it home to the hive.",
    "A returning bee dances to show her sisters where the best flowers grow.",
    "Right, so there it is.",
    "In autumn the beekeeper takes the honey and leaves enough for the winter.",
    "Thank you very much for watching.",
]


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    names = "coffee", "rocket", "chelsea", "astronaut", "coins", "camera", "brick", "moon"
    shots = [
        frame for name, seconds in zip(names, SHOT_SECONDS, strict=True) for frame in scene(name, seconds, SIZE, 10)
    ]
    film(folder / "harbour.mp4", shots, *NARRATION, rate=10)
    cues = ((8 * n + 1, 8 * n + 6, text) for n, text in enumerate(TALK))
    film(folder / "talk.mp4", scene("grass", 64, SIZE, rate=5, pan=0), *cues, rate=5)
    with Archive(folder / "archive") as archive:
        archive.index([folder / "harbour.mp4", folder / "talk.mp4"], screen=False)
        yield archive


def test_a_picture_clip_is_long_enough_to_read_and_cuts_into_no_word(films):
    video = films.video("harbour.mp4")
    words = [word for line in video.transcript for word in line.words]
    with reading(folder_of(films)) as reader:
        for time in np.arange(0.05, video.duration, 0.1):
            start, end = picture_clip(reader, reader.number(video.id), time, (0, np.inf))
            assert end - start >= 2 and start <= time < end
            assert not any(word.start < edge < word.end for word in words for edge in (start, end)), time


@dataclass(eq=False)
class Everywhere(Finder):
    """Every picture matches with this strength."""

    strength: float
    doubts_query: bool

    def find(self, depth, videos):
        return []

    def during(self, video, start, end):
        return [Evidence(self, video, 0, start, end, (start + end) / 2, self.strength, ())]

    def extent(self, reader, hit, peers):
        return hit.start, hit.end


@pytest.mark.parametrize(
    ("finder", "has_event"), [(Everywhere(1, True), True), (Everywhere(-1, True), False), (Everywhere(1, False), False)]
)
def test_a_brief_shot_after_a_matching_take_brings_the_end_of_that_take(films, finder, has_event):
    def clips_at(*times):
        placer = ClipPlacer(reader, None, [finder], None)
        hits = (finder.best_during(reader.number(films.video("harbour.mp4").id), time, time) for time in times)
        return [placer.place(Fused(1, hit, []), []) for hit in hits]

    with reading(folder_of(films)) as reader:
        (aftermath,), (take, bare) = clips_at(15.2), clips_at(11, 15.2)
    assert (aftermath.start == pytest.approx(14.4 - 4)) == has_event and aftermath.end > 15.2
    assert take.start > 9 and (bare is None) == has_event


def test_a_spoken_clip_holds_whole_sentences(films):
    video = films.video("harbour.mp4")
    sentences = [(line.start, line.end) for line in video.transcript]
    assert len(sentences) == 4
    with reading(folder_of(films)) as reader:
        for line in video.transcript:
            for word in line.words:
                assert spoken_clip(reader, reader.number(video.id), word.start, word.end) == (line.start, line.end)
    (phrase,) = films.summarize('"northern islands"').moments
    assert (phrase.start, phrase.end) == sentences[0]


def test_a_talk_is_summarised_by_what_it_says_from_start_to_end(films):
    assert [each.words for each in films.summarize(videos="talk.mp4", duration=21).moments] == [
        TALK[n] for n in (1, 3, 4, 6)
    ]


def test_a_moment_adds_only_what_has_not_been_told(films):
    moments = films.summarize(videos="talk.mp4", duration=21).moments
    named = [each.adds.partition("words: ")[2].split(", ") for each in moments]
    assert "bees" in named[0] and "flowers" in named[1] and not {"bees", "flowers"} & set(named[2])
    assert all(word in moment.words for moment, words in zip(moments, named, strict=True) for word in words)
    assert not films.search("honey bees")[0].adds


def test_videos_that_each_give_many_clips_are_not_shuffled_together(archive, models):
    random, query = np.random.default_rng(0), "a football match"
    for number in range(3):
        pictures = random.normal(size=(8, 768)) / 768**0.5 + 0.5 * models.pictures.query(query)
        plant(archive, f"/{number}.mp4", pictures, seconds=14)
    finish(archive)
    moments = archive.summarize(query, length=12).moments
    assert (
        len(moments) == 12 and len(list(groupby(each.path for each in moments))) == len({x.path for x in moments}) > 1
    )
    assert all(one.start < other.start for one, other in pairwise(moments) if one.path == other.path)
