"""Chooses the documents to label, and prepares their texts for leaving the cluster."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.extensions.models import pinned_name_finder
from corpusmill.recipe.rules import Rule
from corpusmill.recipe.signals import PII_PATTERNS
from corpusmill.report.excerpts import READ_CHARACTERS
from corpusmill.runtime.pieces import step
from corpusmill.runtime.selection import KeyFile, Keys, Selection, keys_from, scrambled, write_keys
from corpusmill.runtime.shuffle import PartitionedFile, hash_ranges, write_partitioned
from corpusmill.stages.shared.entries import LanguageShard, Signals
from corpusmill.stages.shared.groups import numbers
from corpusmill.stages.shared.verdicts import judge
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import batches, is_blank

_QUESTIONS = pa.schema({"place": pa.int64(), "key": pa.string(), "text": pa.large_string()})


@dataclass(frozen=True)
class Candidates:
    """Those documents of a shard that the rules keep."""

    shard: LanguageShard
    signals: Signals
    rules: list[Rule]
    seed: int

    def read(self, work: WorkFolder) -> tuple[pa.Table, Keys]:
        """Their `row` and `text`, and their lots, which follow the text so that added input moves few of them."""
        verdicts = judge(work, self.shard, self.signals, self.rules)
        table = verdicts.table.select(["text", "document"]).append_column(
            "row", pa.array(np.arange(len(verdicts.kept)))
        )
        # A picture may be kept without a caption.
        table = table.filter(verdicts.kept & ~is_blank(table["text"]))
        texts = (text.as_buffer() for text in table["text"])
        lots = np.fromiter((xxhash.xxh3_64_intdigest(text, self.seed) for text in texts), np.uint64)
        return table, keys_from(lots, scrambled(numbers(table, "document")))


@step(version=1)
def label_lots(work: WorkFolder, key: str, candidates: Candidates) -> KeyFile:
    _, lots = candidates.read(work)
    return write_keys(work, key, lots, np.ones(len(lots)))


def _as_sent(
    work: WorkFolder, texts: pa.Array, language: str, names: dict[str, str] | None, characters: int
) -> pa.Array:
    """Redacted before it is cut, since half a phone number is not recognized."""
    from corpusmill.text.edits import apply_edits, edits_column
    from corpusmill.text.pii.find import find_pii

    texts = pc.utf8_slice_codeunits(texts, 0, characters + READ_CHARACTERS)
    found = find_pii(texts, PII_PATTERNS, language, pinned_name_finder(work, names) if names else None)
    edits = found["edits"].combine_chunks()
    # Redaction shortens a text, and must not draw what lay beyond the cut before it.
    texts = pc.utf8_slice_codeunits(texts, 0, characters)
    kept = np.asarray(pc.binary_length(texts))
    starts, ends, replacements = map(np.asarray, edits.flatten().flatten())
    rows = np.asarray(pc.list_parent_indices(edits))
    shown = starts < kept[rows]
    spans = edits_column(
        len(texts), rows[shown], starts[shown], np.minimum(ends, kept[rows])[shown], replacements[shown]
    )
    redacted = apply_edits(texts, [spans])
    # Servers read a chat template's marks, such as <|im_end|>, in a message too.
    texts = pc.utf8_slice_codeunits(redacted, 0, characters)
    texts = pc.replace_substring_regex(texts, r"<([|｜][^\s|｜]+[|｜]|(?:start|end)_of_turn|/?s)>", r"< \1 >")
    return pc.replace_substring_regex(texts, r"\[(/?INST)\]", r"[ \1 ]")


@step(version=1)
def questions(
    work: WorkFolder,
    key: str,
    shards: list[tuple[int, Candidates, dict[str, str] | None]],
    sample: Selection,
    characters: int,
    partitions: int,
) -> PartitionedFile:
    """Each shard comes with its index, and with the model for people's names in it."""
    tables = [_QUESTIONS.empty_table()]
    for index, candidates, names in shards:
        table, lots = candidates.read(work)
        table = table.filter(sample.holds(lots))
        sent = [
            _as_sent(work, some, candidates.shard.language, names, characters)
            for some in batches(table["text"].combine_chunks())
        ]
        texts = pa.chunked_array(sent, pa.large_string())
        keys = [xxhash.xxh3_128_hexdigest(text.as_buffer()) for text in texts]
        tables.append(pa.table([numbers(table, "row") + (index << 32), keys, texts], _QUESTIONS))
    table = pa.concat_tables(tables)
    hashes = np.array([int(one[:16], 16) for one in table["key"].to_pylist()], np.uint64)
    return write_partitioned(work, key, table, hash_ranges(hashes, partitions), partitions)
