"""The errors that storyreel raises on purpose. Each message names the thing and the cause."""


class StoryreelError(Exception):
    """The base of them all."""


class UsageError(StoryreelError, ValueError):
    """An argument or a setting is wrong."""


class ArchiveError(StoryreelError):
    """The archive folder is missing, busy, damaged, full, or made with other models or a newer format."""


class ModelError(StoryreelError):
    """A model cannot be found, downloaded or prepared."""


class InputError(StoryreelError):
    """A video, sidecar, catalogue or picture cannot be read."""
