"""Reading media files, as the indexer, the exports and the previews all must: in the same way."""
