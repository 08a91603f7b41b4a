"""A transcript is searched in passages that each say about one thing."""

from hypothesis import given
from hypothesis import strategies as st
from media import film, scene

from storyreel.core.records import Line
from storyreel.tracks.cues import in_sentences
from storyreel.tracks.spoken_passages import in_passages

CLAUSES = (
    "The council met again on Tuesday evening to go through next year's budget for roads and schools,",
    "which took rather longer than anybody in the public gallery had been led to expect by the clerk,",
    "and in the end the swimming pool was saved by a gift from a retired dentist who lives nearby.",
)
SENTENCE = " ".join(CLAUSES)


def passages(*cues):
    return [each.text for each in in_passages(in_sentences([Line(*cue) for cue in cues]))]


def test_a_long_sentence_is_cut_at_the_end_of_a_clause():
    cut = passages((0, 18, SENTENCE))
    assert len(cut) > 1 and " ".join(cut) == SENTENCE and all(each.endswith((",", ".")) for each in cut)


def test_a_sentence_that_is_brief_in_words_or_in_time_stays_whole():
    assert passages((0, 18, CLAUSES[2])) == [CLAUSES[2]]
    assert passages((0, 6, SENTENCE)) == [SENTENCE]


def test_short_sentences_are_joined_but_not_over_a_pause():
    assert passages((0, 1, "Yes."), (1, 2, "Of course."), (9, 10, "Next.")) == ["Yes. Of course.", "Next."]


@given(st.lists(st.sampled_from(["river", "rose,", "No.", "東京の", "夜。", "«Où", "?»"]), min_size=1, max_size=120))
def test_passages_hold_all_the_text_in_order(words):
    made = in_passages(in_sentences([Line(0, len(words) / 2, " ".join(words))]))
    assert "".join(each.text for each in made).replace(" ", "") == "".join(words)
    times = [time for each in made for time in (each.start, each.end)]
    assert times == sorted(times)


def test_a_clause_is_found_where_it_is_said_and_summarised_with_its_sentence(archive, videos):
    film(videos / "council.mp4", scene("brick", 20), (1, 19, SENTENCE))
    archive.index([videos])
    for query in "a donation keeps the baths open", "retired dentist":
        found = archive.search(query, tracks="speech")[0]
        assert found.start > 6 and found.end == 19
    across = archive.search('"by the clerk and in the end" ')[0]
    assert 10 < across.start < 13 and across.end == 19
    assert [(each.start, each.end) for each in archive.summarize("retired dentist").moments] == [(1, 19)]
