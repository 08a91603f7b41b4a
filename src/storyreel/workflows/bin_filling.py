"""Fills in around a bin's clips: a summary in which they are pinned."""

from dataclasses import dataclass, replace

from storyreel.core import limits
from storyreel.core.clock import seconds_in
from storyreel.core.declarations import checked
from storyreel.core.errors import UsageError
from storyreel.core.options import FillOptions, SummaryOptions
from storyreel.core.records import REMOVED, Bin, BinClip, SavedClip
from storyreel.core.weaving import woven
from storyreel.summarizer.summary import USUAL_LENGTH
from storyreel.workflows.ask import answering
from storyreel.workflows.bin_clips import saved_clip
from storyreel.workflows.summarize import Summariser
from storyreel.workflows.workspace import Workspace


@dataclass(frozen=True)
class Filling:
    """`order` has the ids of the pinned clips and of the `new` ones, as the summary plays them."""

    new: list[SavedClip]
    order: list[str]
    notices: list[str]

    def around(self, clips: list[SavedClip]) -> list[SavedClip]:
        """The bin may have changed while the summary was made."""
        by_id = {clip.id: clip for clip in (*self.new, *clips)}
        return [by_id[each] for each in woven((clip.id for clip in clips), filter(by_id.__contains__, self.order))]


def filling_for(workspace: Workspace, bin: Bin, text: str, given: FillOptions) -> Filling:
    options = checked(SummaryOptions, checked(FillOptions, given))
    present = [clip for clip in bin.clips if clip.gap != REMOVED]
    if not text.strip() and options["videos"] is None:
        if not present:
            raise UsageError(f"the bin {bin.name!r} has no video to go by; say what to fill it with")
        options["videos"] = list({clip.video_id for clip in present})
    with answering(workspace, options, SummaryOptions) as answerer:
        # Filters are for what is added. A clip that they rule out stays, as a gap does, and only takes up room.
        pins = {(clip.video_id, clip.start, clip.end): clip for clip in present if answerer.has_in_scope(clip.video_id)}
        options |= room_for_summary(bin, list(pins.values()), options)
        options["pin"] = options["order"] = list(pins.values())
        search = answerer.search(text) if text.strip() else None
        summary = Summariser(answerer, workspace.settings, options).summary(search)[0]
        clips = [
            pins.get((each.video_id, each.start, each.end)) or saved_clip(answerer, each, "")
            for each in summary.moments
        ]
        filling = Filling([clip for clip in clips if isinstance(clip, SavedClip)], [clip.id for clip in clips], [])
        notices = answerer.filter_notices() + summary.notices
    return replace(filling, notices=notices or ([] if filling.new else ["Nothing more goes with it."]))


def room_for_summary(bin: Bin, pins: list[BinClip], options: SummaryOptions) -> SummaryOptions:
    length, duration, held = options["length"], options["duration"], seconds_in(bin.clips)
    if (length is not None and length <= len(bin.clips)) or (duration is not None and duration <= held):
        raise UsageError(f"the bin already has {len(bin.clips)} clips, of {held:.1f} s; ask for more than that")
    if len(pins) >= limits.SUMMARY_MOMENTS:
        raise UsageError(f"only a bin of fewer than {limits.SUMMARY_MOMENTS} clips can be filled in")
    more = length - len(bin.clips) if length else limits.SUMMARY_MOMENTS if duration else USUAL_LENGTH
    return {
        "length": min(len(pins) + more, limits.SUMMARY_MOMENTS) if length or not duration else None,
        "duration": duration and duration - held + seconds_in(pins),
    }
