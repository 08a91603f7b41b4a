"""Says why a summary is shorter than was asked for."""

from storyreel.core import limits
from storyreel.core.clock import seconds_in
from storyreel.core.records import Candidates
from storyreel.summarizer.summary import Brief, Choice


def why_short(brief: Brief, choice: Choice, candidates: Candidates) -> list[str]:
    spans, count = choice.spans, len(choice.spans)
    if not spans:
        return [why_empty(brief, candidates)]
    if not brief.duration:
        there = "is only one distinct moment" if count == 1 else f"are only {count} distinct moments"
        among = "likely to be on topic" if choice.has_stopped else "to choose from"
        shorter = f"There {there} {among}, so the summary is shorter than {brief.most_moments}."
        return [shorter] if count < brief.most_moments else []
    if count == brief.length or brief.is_filled_by(spans):
        return []
    cause = "what is left is off topic or adds nothing" if choice.has_stopped else "no other distinct moment fits"
    if count >= limits.SUMMARY_MOMENTS:
        cause = f"a summary holds at most {count} moments"
    return [f"The summary lasts {seconds_in(spans):.0f} s of the {brief.duration:g} asked for, because {cause}."]


def why_empty(brief: Brief, candidates: Candidates) -> str:
    if brief.duration and candidates.are_matches.any():
        return f"No matching moment is as short as {brief.duration:g} s."
    return "Nothing matches well enough to summarise." if candidates.has_query else "There is nothing to summarise."
