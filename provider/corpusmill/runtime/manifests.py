"""Manifests: the stored lists of shards that pass between stages.

A manifest is a folder of blocks, named `KIND.START-STOP.GENERATION.json`. Each mapped task writes the blocks of its own
range and reads only those that overlap it. A block is never rewritten. If a range comes out differently, as after a
step's version was raised, it is written with a higher generation, which wins, and the blocks it replaces are deleted.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from corpusmill.errors import UserError
from corpusmill.runtime import needs
from corpusmill.runtime.pieces import Result, fingerprint, parser_of
from corpusmill.store.folder import concurrently
from corpusmill.store.work import DamagedFileError, WorkFolder, as_json

FOLDER = "manifests"
ENTRIES_PER_BLOCK = 512
_BLOCK = re.compile(r".*/(\w+)\.(\d+)-(\d+)\.(\d+)\.json")
_NEEDS = re.compile(rf".*/(\d+)-(\d+){re.escape(needs.SUFFIX)}")


class NotReadyError(UserError):
    def __init__(self, stage: str) -> None:
        super().__init__(f"This task's input is not there yet. Run the task '{stage}' first.")


@dataclass(frozen=True)
class Summary:
    """Written last by a stage that is not mapped."""

    lengths: dict[str, int]
    """The number of entries of each kind."""
    counts: Result
    made_from: str
    """A fingerprint of the entries that the stage read."""
    steps: dict[str, int]
    """The version of each step that the stage used, by `module:name`."""
    pinned: Result = field(default_factory=dict)
    pinned_settings: str = ""


@dataclass(frozen=True, order=True)
class _Block:
    generation: int
    start: int
    stop: int
    kind: str
    name: str


class Manifest:
    def __init__(self, work: WorkFolder, stage: str, key: str) -> None:
        self._work, self.stage, self.key = work, stage, key
        self._contents: dict[str, list[Any]] = {}

    @cached_property
    def _names(self) -> list[str]:
        return self._work.names(self.key)

    def _blocks(self, kind: str) -> list[_Block]:
        found = filter(None, map(_BLOCK.fullmatch, self._names))
        return [_Block(int(one[4]), int(one[2]), int(one[3]), kind, one[0]) for one in found if one[1] == kind]

    @cached_property
    def summary(self) -> Summary:
        if (stored := self._work.load_record(f"{self.key}/summary.json")) is None:
            raise NotReadyError(self.stage)
        summary: Summary = parser_of(Summary)(stored)
        return summary

    def write_summary(self, summary: Summary) -> None:
        self._work.store_record(f"{self.key}/summary.json", summary)
        self.summary = summary

    def _load(self, name: str) -> list[Any]:
        if name not in self._contents:
            if (entries := self._work.load_record(name)) is None:
                raise DamagedFileError(self._work.location, name)
            self._contents[name] = entries
        return self._contents[name]

    def _was_written(self, index: int) -> bool:
        """A task's list of needs tells its range. That of a stage that is not mapped is empty."""
        ranges = (range(int(one[1]), int(one[2])) for one in map(_NEEDS.fullmatch, self._names) if one)
        return any(index in own or not own for own in ranges)

    def read(self, kind: str, share: range) -> list[Any]:
        """As JSON values."""
        holders: dict[int, _Block] = {}
        for block in sorted(self._blocks(kind)):
            holders |= dict.fromkeys(range(max(block.start, share.start), min(block.stop, share.stop)), block)
        if lacking := [index for index in share if index not in holders]:
            if self._was_written(lacking[0]):
                raise DamagedFileError(self._work.location, f"{self.key}/{kind}.{lacking[0]}-*.json")
            raise NotReadyError(self.stage)
        concurrently(self._load, {block.name for block in holders.values()} - self._contents.keys())
        return [self._contents[holders[index].name][index - holders[index].start] for index in share]

    def _stored(self, kind: str, start: int, count: int) -> list[Any] | None:
        """None if the range cannot be read."""
        try:
            return self.read(kind, range(start, start + count))
        except (NotReadyError, DamagedFileError):
            return None

    def contradicts(self, kind: str, start: int, entries: list[Any]) -> bool:
        """In a field that can change a result."""
        if not (stored := self._stored(kind, start, len(entries))):
            return False
        return fingerprint(list(map(parser_of(entries[0].__class__), stored))) != fingerprint(entries)

    def write(self, kind: str, start: int, entries: list[Any], is_whole: bool = False) -> None:
        values, stop = json.loads(as_json(entries)), start + len(entries)
        if self._stored(kind, start, len(values)) == values:
            return
        replaced = [block.name for block in self._blocks(kind) if is_whole or start <= block.start < block.stop <= stop]
        generation = 1 + max((block.generation for block in self._blocks(kind)), default=0)
        blocks = {}
        for offset in range(0, len(values), ENTRIES_PER_BLOCK):
            own = values[offset : offset + ENTRIES_PER_BLOCK]
            blocks[f"{self.key}/{kind}.{start + offset}-{start + offset + len(own)}.{generation}.json"] = own
        concurrently(lambda name: self._work.store_record(name, blocks[name]), blocks)
        self._contents |= blocks
        # Or they would count again if a newer one were lost.
        concurrently(self._work.delete, replaced)
        self._names = [*set(self._names).difference(replaced), *blocks]

    def write_needs(self, share: range, needed: set[str]) -> None:
        needs.write_needs(self._work, f"{self.key}/{share.start}-{share.stop}", needed)

    def needs(self) -> set[str]:
        """The keys of all pieces and models that it was made of."""
        lists = (name.removesuffix(needs.SUFFIX) for name in self._names if name.endswith(needs.SUFFIX))
        return {key for _, keys in concurrently(lambda name: needs.read_needs(self._work, name), lists) for key in keys}
