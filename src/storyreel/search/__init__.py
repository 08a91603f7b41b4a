"""Retrieval and fusion: from a query to ranked moments."""
