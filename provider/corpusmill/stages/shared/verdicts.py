"""Which rule each document of a shard breaks first, given its side files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.errors import UserError
from corpusmill.extensions.columns import EDITS
from corpusmill.extensions.user_stages import added_by, user_stages_in
from corpusmill.recipe.added_signals import SUBSTRING_DUPLICATE, Added, added_by_recipe
from corpusmill.recipe.rules import Rule
from corpusmill.runtime.job import Job
from corpusmill.runtime.manifests import NotReadyError
from corpusmill.runtime.row_keys import ROW_KEY
from corpusmill.stages.shared.entries import Cutoff, LanguageShard, Signals
from corpusmill.stages.shared.media_records import has_media
from corpusmill.stages.shared.rank_keys import rank_keys
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import is_blank
from corpusmill.text.edits import apply_edits
from corpusmill.text.turns import TURNS, Parts, with_parts

_EMPTY = "empty"


@dataclass(frozen=True)
class Verdicts:
    table: pa.Table
    """The shard, with its signals."""
    edited: pa.Table
    """The same, after its cuts and redactions."""
    reasons: pa.Array
    """Null for a document that is kept."""
    is_empty: NDArray[np.bool_]
    """Or left too short by `substring_dedup`. No other bound would keep it."""

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.asarray(self.reasons.is_null())


def own_shards(job: Job) -> list[LanguageShard]:
    shards = job.read(LanguageShard)
    job.volume = {"documents": sum(shard.documents for shard in shards), "bytes": sum(shard.size for shard in shards)}
    return shards


def _joined(entries: Sequence[Signals]) -> Signals:
    for task in (task for entry in entries for task in entry.waits_for):
        raise NotReadyError(task)
    return Signals(
        files=[file for entry in entries for file in entry.files],
        added=[column for entry in entries for column in entry.added],
        edits=[file for entry in entries for file in entry.edits],
        null_signals=[name for entry in entries for name in entry.null_signals],
    )


def shards_and_signals(job: Job) -> tuple[list[LanguageShard], list[Signals]]:
    """For each of the task's shards, the side files of all stages so far."""
    shards, by_stage = own_shards(job), job.read_all(Signals).values()
    return shards, [_joined([entries[index] for entries in by_stage]) for index in range(len(shards))]


def added_columns(job: Job, of_stages: Sequence[Added]) -> list[Added]:
    """All columns beyond the usual signals, of all sources, in their published order."""
    added: dict[str, Added] = {}
    for own in job.by_source().values():
        for column in (*added_by_recipe(own.recipe), *added_by(user_stages_in(own.pinned)), *of_stages):
            if added.setdefault(column.name, column).is_label != column.is_label:
                raise UserError(f"The column {column.name} is a number in one source, and text in another")
    return list(added.values())


def breaks(rule: Rule, table: pa.Table, language: str) -> NDArray[np.bool_]:
    beyond = (pc.less if rule.side == "min" else pc.greater)(table[rule.signal], rule.limit)
    broken: NDArray[np.bool_] = beyond.fill_null(False).to_numpy()
    ascii_letters = table["ascii_letter_fraction"].to_numpy() if rule.english_only else None
    return np.asarray(broken & rule.holds_for(language, ascii_letters))


def judge(
    work: WorkFolder, shard: LanguageShard, signals: Signals, rules: Sequence[Rule], cutoffs: Sequence[Cutoff] = ()
) -> Verdicts:
    table, edits = work.load_table(shard.file), []
    for file in signals.files:
        side = work.load_table(file)
        for name in side.column_names:
            if name not in (EDITS, ROW_KEY):
                table = table.append_column(name, side[name])
            elif name == EDITS and file in signals.edits:
                edits.append(side[name].combine_chunks())
    for name in signals.null_signals:
        table = table.append_column(name, pa.nulls(len(table), pa.float64()))

    original = table["text"].combine_chunks()
    if TURNS in table.column_names and table[TURNS].null_count < len(table):
        edited = with_parts(table, Parts.of(original, table[TURNS]).edited(edits))
    else:
        edited = table.set_column(table.column_names.index("text"), "text", apply_edits(original, edits))
    needs_text = ~has_media(table)
    is_stub = (
        table["duplicate_of"].is_valid() if "duplicate_of" in table.column_names else np.zeros(len(table), np.bool_)
    )
    broken = [
        np.asarray(is_stub),
        is_blank(original) & needs_text,
        *(breaks(rule, table, shard.language) for rule in rules),
    ]
    broken.append(is_blank(edited["text"]) & needs_text)
    is_empty = broken[0] | broken[1] | broken[-1]
    for cutoff in cutoffs:
        keys, has_value = rank_keys(table, cutoff.ranking)
        broken.append(has_value & ~cutoff.selection.holds(keys))
    ranked_out = (one.ranking.reason for one in cutoffs)
    reasons = pa.array([SUBSTRING_DUPLICATE, _EMPTY, *(rule.reason for rule in rules), _EMPTY, *ranked_out])
    first = reasons.take(pa.array(np.argmax(broken, axis=0), mask=~np.any(broken, axis=0)))
    return Verdicts(table, edited, first, is_empty)
