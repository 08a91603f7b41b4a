"""The archive folder, and the indexes derived from it."""
