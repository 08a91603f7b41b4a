"""storyreel inside somebody else's search: hit enrichment, the HTTP service and the web page."""

from storyreel.plugin.hits import enrich

__all__ = ["enrich"]
