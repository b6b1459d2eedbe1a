"""How much of the input was unreadable, by records and by bytes, and whether the run may go on."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from typing import NamedTuple

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.formats.records import Records
from corpusmill.recipe.models import Recipe
from corpusmill.report.wording import CURES
from corpusmill.runtime.pieces import Result
from corpusmill.stages.shared.entries import FileTally, Ingested

ERRORS = pa.schema({"file": pa.string(), "position": pa.int64(), "reason": pa.string()})
DAMAGE_REASONS = ("corrupt_file", "truncated_file")
_LISTED = 100
# One long bad line must not fail a small input whose count of errors is within the rate.
_SPARE_RECORDS = 10
# Below this, reading on costs nothing and gives a fuller message.
_LEAST_BYTES_TO_STOP_EARLY = 1 << 20


@dataclass
class Tally:
    """Of a file or a part of one. Its bytes are those of its records, unpacked."""

    records: int = 0
    documents: int = 0
    bytes: int = 0
    lost_bytes: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    """Of the records that are no documents."""

    def add(self, other: "Tally") -> None:
        self.records += other.records
        self.documents += other.documents
        self.bytes += other.bytes
        self.lost_bytes += other.lost_bytes
        if other.reasons:
            self.reasons = dict(Counter(self.reasons) + Counter(other.reasons))

    @classmethod
    def of(cls, batch: Records) -> "Tally":
        reasons = Counter([*(why for _, why in batch.errors), *(record.reason for _, record in batch.dropped)])
        documents = batch.read - len(batch.errors)
        return cls(batch.read + len(batch.dropped), documents, batch.size, batch.lost_bytes, dict(reasons))

    @property
    def is_all_lost(self) -> bool:
        return self.lost_bytes >= self.bytes


@dataclass(frozen=True)
class Allowance:
    """The bytes that may be lost before a run is sure to fail. It changes no result, so it is in no fingerprint."""

    most_bytes: float = field(default=float("inf"), compare=False)
    rate: float = field(default=1, compare=False)

    @classmethod
    def of(cls, recipe: Recipe, input_bytes: int) -> "Allowance":
        rate = recipe.max_error_rate
        return cls() if recipe.limit else cls(rate * input_bytes + _LEAST_BYTES_TO_STOP_EARLY, rate)

    def check(self, lost_bytes: int, file: str, reasons: dict[str, int]) -> None:
        if lost_bytes > self.most_bytes:
            raise UserError(
                f"Stopped early: over {self.rate:.1%} of the input's bytes are unreadable, and max_error_rate is "
                f"{self.rate:g}. See {file}, with {spell(Counter(reasons))} so far.{cures(reasons)}"
            )

    def adding_up(self) -> Callable[[Ingested], None]:
        """For the driver, which sees each piece's result. One piece of a large input never uses up the allowance."""
        lost = 0

        def add(result: Ingested) -> None:
            nonlocal lost
            if errors := result.errors:
                lost += errors.surely_lost_bytes
                self.check(lost, errors.first["file"], errors.reasons)

        return add


def spell(reasons: Counter[str]) -> str:
    return ", ".join(f"{count:,} {why}" for why, count in reasons.most_common())


def cures(reasons: Iterable[str]) -> str:
    return "".join(f" {CURES[why]}" for why in reasons if why in CURES)


def count_errors(groups: Iterable[Ingested]) -> Counter[str]:
    return sum((Counter(group.errors.reasons) for group in groups if group.errors), Counter())


class _File(NamedTuple):
    name: str
    size: int


class Losses:
    """Weighs each file's unreadable share by its stored size, so that the figures add up to the input's."""

    def __init__(self, ranges: Iterable[FileTally]) -> None:
        self._files: dict[_File, Tally] = {}
        for one in ranges:
            self._files.setdefault(_File(one.name, one.size), Tally()).add(Tally(**one.counts))
        self.total = sum(file.size for file in self._files)
        self._lost = {file: lost for file, tally in self._files.items() if (lost := self._lost_of(file, tally))}

    @staticmethod
    def _lost_of(file: _File, tally: Tally) -> int:
        """Nobody knows how much followed the damage in a corrupt file, so all of it counts."""
        if "corrupt_file" in tally.reasons or ("truncated_file" in tally.reasons and tally.is_all_lost):
            return file.size
        # The rows of a damaged row group have no known size, and count as the file's other rows do.
        unknown = tally.reasons.get("corrupt_row_group", 0) / max(tally.records, 1)
        return ceil(file.size * (unknown + (1 - unknown) * tally.lost_bytes / max(tally.bytes, 1)))

    def _worst(self, files: Iterable[_File]) -> Sequence[_File]:
        return sorted(files, key=lambda file: -self._lost.get(file, 0))[:5]

    def check(self, rate: float) -> None:
        corrupt = [file for file, tally in self._files.items() if "corrupt_file" in tally.reasons]
        if (size := sum(file.size for file in corrupt)) > rate * self.total:
            raise UserError(
                f"Corrupt files make up {size / self.total:.1%} of the input, and max_error_rate is {rate:g}. "
                f"See {', '.join(file.name for file in self._worst(corrupt))}."
            )
        lost, documents = sum(self._lost.values()), sum(tally.documents for tally in self._files.values())
        if lost > rate * self.total + _SPARE_RECORDS * (self.total - lost) / max(documents, _SPARE_RECORDS):
            worst = {file.name: Counter(self._files[file].reasons) for file in self._worst(self._lost)}
            raise UserError(
                f"{lost / self.total:.1%} of the input's bytes are unreadable, and max_error_rate is {rate:g}. "
                f"See {', '.join(f'{name} ({spell(reasons)})' for name, reasons in worst.items())}."
                + cures(sum(worst.values(), Counter()))
            )

    def for_the_report(self, passed_over_bytes: int) -> Result:
        barren = {
            file.name: max(tally.reasons, key=tally.reasons.__getitem__, default="no_records")
            for file, tally in self._files.items()
            if not tally.documents
        }
        listed = dict(islice(barren.items(), _LISTED))
        damaged = [file.name for file, tally in self._files.items() if tally.reasons.keys() & DAMAGE_REASONS]
        lost = sum(self._lost.values())
        return {
            "bytes": {"read": self.total - lost, "unreadable": lost, "passed_over": passed_over_bytes},
            "without_documents": {"count": len(barren), "files": list(listed), "reasons": listed},
            "damaged": {"count": len(damaged), "files": damaged[:_LISTED]},
        }
