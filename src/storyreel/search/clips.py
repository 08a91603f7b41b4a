"""A clip that a summary may use, and an editor's choices among them."""

from dataclasses import dataclass, field

from storyreel.core.records import Span, Support

LEAST_CANDIDATES, CANDIDATES_PER_MOMENT = 64, 3
UNASKED_MATCH, NO_MATCH = 2.5, -4.0


@dataclass(frozen=True)
class Clip:
    """Its fields are as in `Candidates`."""

    span: Span
    match: float
    video_match: float
    support: Support[float]
    is_match: bool = True
    for_its_words: bool = False

    @classmethod
    def unasked(cls, span: Span, merit: float = 0.0, *, for_its_words: bool = False) -> Clip:
        """With no query to fall short of, it is a clear match."""
        match = UNASKED_MATCH + merit
        support = Support(match, match if for_its_words else NO_MATCH, NO_MATCH, UNASKED_MATCH, 1.0)
        return cls(span, match, UNASKED_MATCH, support, for_its_words=for_its_words)


@dataclass(frozen=True)
class Edits:
    """An editor's choices, as spans. A span to exclude may be an instant, or a whole video."""

    pins: list[Span] = field(default_factory=list)
    exclusions: list[Span] = field(default_factory=list)

    def allow(self, span: Span) -> bool:
        def touches(other: Span) -> bool:
            return (
                other.video == span.video
                and other.start < span.end
                and (span.start < other.end or span.start <= other.start)
            )

        return not any(map(touches, (*self.pins, *self.exclusions)))


def pool_size(length: int) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_MOMENT * length)
