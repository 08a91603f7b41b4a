"""A moment as an assistant gets it: short, and with all that a citation needs."""

from collections.abc import Sequence
from typing import Any

from storyreel.archive import Archive
from storyreel.core.clock import format_time
from storyreel.core.records import Moment
from storyreel.core.words import excerpt, printable
from storyreel.export.timecode import timecode_at

QUOTED_CHARACTERS = 400
TIME_DIGITS = 2


def citations(archive: Archive, moments: Sequence[Moment], page_url: str) -> list[dict[str, Any]]:
    """Whatever comes from a video or its catalogue entry, and so from anyone, is under `quoted`."""
    cited = []
    for cut in archive.cuts(moments):
        moment = cut.moment
        about = {"source": printable(moment.path.name), "title": moment.title, "rights": moment.rights}
        heard = {"words": moment.words, "on_screen": moment.on_screen, "why": "; ".join(moment.why)}
        texts = about | heard | {"adds": moment.adds}
        place = {
            "video_id": moment.video_id,
            "start": round(moment.start, TIME_DIGITS),
            "end": round(moment.end, TIME_DIGITS),
            "time": f"{format_time(moment.start)}-{format_time(moment.end)}",
            "timecode": "-".join(timecode_at(cut.source.media, time) for time in (moment.start, moment.end)),
            "date": moment.date or None,
            "link": f"{page_url}/?v={moment.video_id}&t={moment.start:.2f}",
        }
        extras = {"language": moment.language, "weak": moment.weak, "offline": bool(cut.source.offline)}
        quoted = {name: excerpt(text, QUOTED_CHARACTERS) for name, text in texts.items() if text or name == "words"}
        cited.append(place | {name: value for name, value in extras.items() if value} | {"quoted": quoted})
    return cited
