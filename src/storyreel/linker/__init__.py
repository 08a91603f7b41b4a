"""Cross-modal links from a moment to other videos."""
