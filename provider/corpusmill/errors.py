"""Failures that are explained by their message alone, with no traceback."""

import re

_STEERING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spells out the characters by which a file's name, a column or an id could steer a terminal."""
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


class CorpusmillError(Exception):
    """Base of the errors that corpusmill raises on purpose. The message never holds document text."""

    def __str__(self) -> str:
        return printable(super().__str__())


class UserError(CorpusmillError):
    """Something that the user has to change. Trying again would not help."""


class ClusterError(CorpusmillError):
    """A cluster or one of its jobs failed. Trying again may help."""


class StorageError(CorpusmillError):
    """Storage did not deliver, which says nothing about the data in it. Trying again may help."""


class NoInputError(UserError):
    """A run's date has no input. Airflow skips such a run."""
