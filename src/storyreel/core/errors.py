"""The errors that storyreel raises on purpose. Each message names the thing and the cause."""


class StoryreelError(Exception):
    """The base of them all."""


class UsageError(StoryreelError, ValueError):
    """An argument or a setting is wrong."""


class ArchiveError(StoryreelError):
    """The archive folder is missing, busy, damaged, full, or made with other models or a newer format."""


class ReadOnlyError(ArchiveError):
    """Bins cannot be saved, because the disk or the service is read-only."""


class ClusterError(StoryreelError):
    """Elasticsearch or OpenSearch cannot be reached, refuses a request, or holds an index that is not ours."""


class NotFoundError(UsageError):
    """The archive has no such video, bin or clip."""


class ConflictError(UsageError):
    """A change to a bin would overwrite someone else's, or take a name that is in use."""


class ModelError(StoryreelError):
    """A model cannot be found, downloaded or prepared."""


class CacheError(StoryreelError):
    """The cache folder cannot be written."""


class InputError(StoryreelError):
    """A video, sidecar, catalogue or picture cannot be read."""


class UnreadableError(InputError):
    """The trouble may lie with the disk or the moment rather than the file, so every run tries it again."""


class OfflineError(InputError):
    """A video's file is gone, or is no longer what was indexed."""
