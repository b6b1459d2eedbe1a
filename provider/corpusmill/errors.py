"""Failures that are explained by their message alone, with no traceback."""


class CorpusmillError(Exception):
    """Base of the errors that corpusmill raises on purpose. The message never holds document text."""


class UserError(CorpusmillError):
    """Something that the user has to change. Trying again would not help."""


class ClusterError(CorpusmillError):
    """A cluster or one of its jobs failed. Trying again may help."""


class StorageError(CorpusmillError):
    """Storage did not deliver, which says nothing about the data in it. Trying again may help."""


class NoInputError(UserError):
    """A run's date has no input. Airflow skips such a run."""
