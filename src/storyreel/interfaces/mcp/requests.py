"""What each tool takes. A video is named only by its id, so no call can name a file."""

from typing import Annotated

from pydantic import Field

from storyreel.core.options import LinkOptions, ScopeOptions, SummaryOptions
from storyreel.interfaces.fields import BinName, Note, Position, Strict, Text, Time, VideoId
from storyreel.interfaces.requests import WithOptions, taking

USUAL_PAGE, LONGEST_PAGE, FURTHEST_OFFSET, MOST_CLIPS = 5, 20, 9000, 50
# These are for comparing methods, or for someone who can see the cluster's mapping.
FOR_EXPERTS = ("dsl", "method", "direction", "order")
Offset = Annotated[int, Field(ge=0, le=FURTHEST_OFFSET, description="The `next_offset` of the page before.")]


class Paged(Strict):
    limit: int = Field(USUAL_PAGE, ge=1, le=LONGEST_PAGE)
    offset: Offset = 0


@taking(ScopeOptions, but=FOR_EXPERTS)
class Search(WithOptions, Paged):
    query: Text = Field(description='In any language. A "quoted phrase" must occur word for word.')


@taking(SummaryOptions, but=FOR_EXPERTS)
class Summarize(WithOptions):
    query: Text = Field("", description="The subject. Without one, `videos` are summarised.")
    offset: Offset = 0


@taking(LinkOptions, but=FOR_EXPERTS)
class Links(WithOptions, Position, Paged):
    pass


class Read(Strict):
    video_id: VideoId
    start: Time = Field(0, description="In seconds.")
    end: Time | None = None
    offset: Offset = 0


class Frame(Strict):
    video_id: VideoId
    time: Time = Field(description="In seconds.")


class Clip(Position):
    """A range, or without `end` the shot or sentence at `start`."""

    words: Text = Field("", description="Cut to exactly where these words are spoken, nearest to `start`.")


class AddToBin(Strict):
    bin: BinName = Field(description="Its name. A new name makes a new bin.")
    moments: Annotated[list[Clip], Field(min_length=1, max_length=MOST_CLIPS)]
    note: Note = Field("", description="Why these are wanted. The editor sees it as a marker.")
