"""What every interface tells a user beside a search's moments."""

from typing import Any

from storyreel.archive import Archive
from storyreel.core.declarations import part_of
from storyreel.core.filters import FilterOptions
from storyreel.core.records import Moment, match_notices


def search_notices(archive: Archive, found: list[Moment], options: Any, offset: int) -> list[str]:
    """Only the first page has any."""
    return [] if offset else archive.filter_notices(**part_of(options, FilterOptions)) + match_notices(found)
