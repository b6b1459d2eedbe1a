"""A glob, matched one step of a path at a time, so that a walk can leave out the folders that cannot match."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[")


@dataclass(frozen=True)
class Match:
    pattern: tuple[str, ...]
    reached: frozenset[int]
    """How many of the pattern's steps the path may have used up so far. With `**` there are several answers."""

    @classmethod
    def of(cls, pattern: tuple[str, ...], reached: Iterable[int] = (0,)) -> "Match":
        places = set(reached)
        for place, step in enumerate(pattern):
            if place in places and step == "**":
                places.add(place + 1)
        return cls(pattern, frozenset(places))

    @property
    def is_whole(self) -> bool:
        """A pattern that matches a folder takes all that is in it."""
        return len(self.pattern) in self.reached

    def after(self, *names: str) -> "Match":
        if self.is_whole or not names:
            return self
        steps = ((place, self.pattern[place]) for place in self.reached)
        fitting = (place + (step != "**") for place, step in steps if names[0] == step or fnmatchcase(names[0], step))
        return Match.of(self.pattern, fitting).after(*names[1:])
