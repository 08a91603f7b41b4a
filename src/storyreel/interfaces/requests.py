"""What the HTTP service accepts: what each question is about, and the options that are declared for it."""

import base64
import io
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field, create_model

from storyreel.archive import Archive
from storyreel.core.declarations import Option, options_of
from storyreel.core.errors import UsageError
from storyreel.core.options import (
    BrowseOptions,
    EnrichOptions,
    ExportOptions,
    FacetOptions,
    PagedLinkOptions,
    QueryOptions,
    SearchOptions,
    SummaryOptions,
)
from storyreel.interfaces.fields import BinName, Places, Position, Strict, Text, Value, field_for, spelling_of, value_of

Format = Literal["mp4", "otio", "edl", "xml", "fcpxml", "html", "jpg", "md", "csv", "json", "zip"]


class WithOptions(Strict):
    declared: ClassVar[list[Option]]

    def options(self, archive: Archive) -> Any:
        """The keyword arguments for the archive's method."""
        return {option.name: value_of(option, getattr(self, option.name), archive) for option in self.declared}


def taking[Model: WithOptions](
    group: Any, *, in_url: bool = False, but: Collection[str] = ()
) -> Callable[[type[Model]], type[Model]]:
    """Gives a request a field for each option of the group that may be served."""
    options = [option for option in options_of(group).values() if option.served and option.name not in but]
    if in_url:
        options = [option for option in options if spelling_of(option).fits_url]
    fields = {option.name: field_for(option) for option in options}

    def add_fields(model: type[Model]) -> type[Model]:
        extended = create_model(model.__name__, __base__=model, __module__=model.__module__, **fields)
        extended.declared = options
        return extended

    return add_fields


class WithStill(Strict):
    image: str = Field("", description="A still to search by, in base64 or as a data: URL.")

    def still(self) -> io.BytesIO | None:
        _header, _, data = self.image.rpartition(",")
        try:
            return io.BytesIO(base64.b64decode(data)) if self.image else None
        except ValueError as error:
            raise UsageError(f"image is not base64: {error}") from error


@taking(SearchOptions, in_url=True)
class SearchParameters(WithOptions):
    model_config = ConfigDict(strict=False)  # In a URL every number is text.

    q: Text


@taking(SearchOptions)
class SearchRequest(WithOptions, WithStill):
    q: Text = ""


@taking(BrowseOptions)
class BrowseRequest(WithOptions):
    pass


@taking(FacetOptions)
class FacetsRequest(WithOptions):
    containing: Value = Field("", description="Only the values that have this text in them.")


@taking(SummaryOptions)
class SummaryRequest(WithOptions):
    q: Text = ""


@taking(QueryOptions)
class QueryRequest(WithOptions, WithStill):
    q: Text = ""


@taking(PagedLinkOptions)
class LinksRequest(WithOptions, Position):
    pass


@taking(EnrichOptions)
class EnrichRequest(WithOptions):
    q: Text = ""
    response: dict[str, Any] = Field(description="The search response from your own index.")
    field: Value = Field("_id", description="The field of a hit that identifies its video.")


class MomentsRequest(Strict):
    moments: Places
    skip_missing: bool = Field(False, description="Leave out, with a notice, those that are not in the archive.")


@taking(ExportOptions)
class ExportRequest(WithOptions):
    moments: Places = Field([])
    bin: BinName | None = Field(None, description="A bin's id, in place of `moments`.")
    format: Format = Field(description="zip holds one clip for each moment.")
    ticket: Value = Field("", description="Any name that is unique, under which to ask for a render's progress.")
