"""Which rule each document of a shard breaks first, given its side files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.recipe.rules import Rule
from corpusmill.stages.columns import EDITS
from corpusmill.stages.language_shards import LanguageShard
from corpusmill.store.folder import Folder
from corpusmill.text.arrays import is_blank
from corpusmill.text.edits import apply_edits

_EMPTY = "empty"


@dataclass(frozen=True)
class Evidence:
    side_files: list[str]
    edit_files: list[str]
    """Those of the side files whose spans are applied."""
    null_signals: Sequence[str]


@dataclass(frozen=True)
class Verdicts:
    table: pa.Table
    """The shard, with its signals."""
    edited: pa.Array
    reasons: pa.Array
    """Null for a document that is kept."""
    is_empty: NDArray[np.bool_]

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.asarray(self.reasons.is_null())


def breaks(rule: Rule, table: pa.Table, language: str) -> NDArray[np.bool_]:
    beyond = (pc.less if rule.side == "min" else pc.greater)(table[rule.signal], rule.limit)
    broken: NDArray[np.bool_] = beyond.fill_null(False).to_numpy()
    ascii_letters = table["ascii_letter_fraction"].to_numpy() if rule.english_only else None
    return np.asarray(broken & rule.holds_for(language, ascii_letters))


def judge(work: Folder, shard: LanguageShard, evidence: Evidence, rules: Sequence[Rule]) -> Verdicts:
    table, edits = work.read_table(shard.file), []
    for file in evidence.side_files:
        side = work.read_table(file)
        for name in side.column_names:
            if name != EDITS:
                table = table.append_column(name, side[name])
            elif file in evidence.edit_files:
                edits.append(side[name].combine_chunks())
    for name in evidence.null_signals:
        table = table.append_column(name, pa.nulls(len(table), pa.float64()))

    original = table["text"].combine_chunks()
    edited = apply_edits(original, edits)
    broken = [is_blank(original), *(breaks(rule, table, shard.language) for rule in rules), is_blank(edited)]
    reasons = pa.array([_EMPTY, *(rule.reason for rule in rules), _EMPTY])
    first = reasons.take(pa.array(np.argmax(broken, axis=0), mask=~np.any(broken, axis=0)))
    return Verdicts(table, edited, first, broken[0] | broken[-1])
