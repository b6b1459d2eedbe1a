"""What a data set holds: its report, and its files, each with how it is made."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pyarrow.parquet as pq

from corpusmill.extensions.user_stages import edits_in
from corpusmill.formats import datatrove, jsonl_output
from corpusmill.formats.card import card
from corpusmill.report.build import Report, ShardTally, build_report, errors_by_file
from corpusmill.report.files import EXAMPLES
from corpusmill.runtime.job import Job
from corpusmill.stages.publish import examples, histograms
from corpusmill.stages.publish.index import index_files
from corpusmill.stages.publish.placing import Copy, DatatroveIndex, EmptyTable, Files, JsonLines, Text
from corpusmill.stages.publish.shuffling import KeptShard, shuffled
from corpusmill.stages.shared.coverage import names_model, scores_toxicity
from corpusmill.stages.shared.dropped import DROPPED
from corpusmill.stages.shared.entries import Cluster, Drops, Ingested, Kept, LanguageShard, Overview, Tokens, shards_of
from corpusmill.stages.shared.losses import ERRORS, Losses, count_errors
from corpusmill.stages.shared.verdicts import added_columns
from corpusmill.store.folder import FORMAT_VERSION, File


def _numbered(folder: str, sources: Sequence[File]) -> Files:
    return {f"{folder}/part-{number:06}.parquet": Copy(source) for number, source in enumerate(sources)}


class Contents:
    """The report needs only manifests and signals. The files take more work, which a closed gate saves."""

    def __init__(self, job: Job) -> None:
        self._job, [self.overview] = job, job.read(Overview)
        self._sources, self._shards, self._filtered = job.read(Ingested), job.read(LanguageShard), job.read(Kept)
        drops = job.read_all(Drops)
        # Published data sets list the duplicates first.
        self._drops = [entry for entries in (drops.pop("split"), *drops.values()) for entry in entries]
        self._kept: dict[str, list[KeptShard]] = defaultdict(list)
        self._infinite = sorted({name for entry in self._filtered for name in entry.infinite_fields})
        self._tallies = []
        tokenized = job.read(Tokens) or [Tokens()] * len(self._shards)
        for shard, entry, tokens in zip(self._shards, self._filtered, tokenized, strict=True):
            if entry.file:
                language, count = shard.language, sum(tokens.by_input) if tokens.files else None
                self._kept[language].append(KeptShard(entry.file, entry.kept, tokens.files, count))
                judged = scores_toxicity(job, language), names_model(job, language) is not None
                by_input = entry.kept_by_input, tokens.by_input
                self._tallies.append(ShardTally(language, entry.kept, count, *by_input, entry.pii, *judged))

    def _about_optional_steps(self) -> Report:
        pinned, sources, report = self._job.pinned, self._sources, Report()
        if edits := edits_in(pinned):
            changed = np.sum([source.changed for source in sources], axis=0).tolist()
            report["edited"] = [{"by": edit.name, "documents": n} for edit, n in zip(edits, changed, strict=True)]
        if "block" in pinned:
            report["without_url"] = sum(source.without_url for source in sources)
        if benchmarks := pinned.get("benchmarks"):
            hits: Counter[str] = sum((Counter(entry.benchmark_hits) for entry in self._filtered), Counter())
            listed = [row | {"documents": hits[row["benchmark"]]} for row in benchmarks["listed"]]
            report["benchmarks"] = sorted(listed, key=lambda row: -row["documents"])
        if tokenizer := pinned.get("tokenizer"):
            report["tokenizer"] = {
                "checksum": tokenizer["file"].rpartition("/")[2],
                "dtype": np.dtype(tokenizer["dtype"]).name,
                **{role: tokenizer[role] for role in ("bos_id", "eos_id")},
            }
        return report

    def report(self) -> Report:
        job, overview, sources = self._job, self.overview, self._sources
        read = [0] * len(job.recipe.input)
        for source in sources:
            for input, file in zip(source.inputs, source.files, strict=True):
                read[input] += file.counts["records"]
        added = added_columns(job, self._filtered[0].added if self._filtered else [])
        order, drops = [stage.name for stage in job.run.stages], list(map(vars, self._drops))
        return build_report(job.recipe, order, read, count_errors(sources), drops, self._tallies) | {
            "errors_by_file": errors_by_file(row for one in sources if one.errors for row in one.errors.by_file),
            "largest_clusters": [cluster.survivor for cluster in job.read(Cluster)],
            "signals": histograms.build(job, self._shards, self._filtered, added),
            "added_columns": list(map(asdict, added)),
            "date": job.run.date and job.run.date.name,
            "against": list(overview.history.against),
            "missing_inputs": overview.missing_inputs,
            "formats": overview.formats,
            "passed_over": overview.passed_over,
            **Losses(file for source in sources for file in source.files).for_the_report(overview.passed_over_bytes),
            **self._about_optional_steps(),
        }

    def _card(self) -> Text:
        suffix, schema = self._job.recipe.output_format, None
        if suffix != "parquet" and self._kept:
            stored = pq.read_schema(self._job.work.load(next(iter(self._kept.values()))[0].file))
            schema = jsonl_output.schema_of_lines(stored, self._infinite)
        return Text(card(suffix, schema, FORMAT_VERSION))

    def _shard_files(self, language: str, number: int, shard: KeptShard) -> Files:
        recipe, suffix = self._job.recipe, self._job.recipe.output_format
        documents = Copy(shard.file) if suffix == "parquet" else JsonLines(shard.file, language, self._infinite)
        files: Files = {f"documents/language={language}/part-{number:06}.{suffix}": documents}
        if not (recipe.tokenize and shard.token_files):
            return files
        stem, ids, index = f"tokens/{language}/part-{number:06}", shard.token_files.ids, shard.token_files.index
        if recipe.tokenize.format == "megatron":
            return files | {f"{stem}.bin": Copy(ids), f"{stem}.idx": Copy(index)}
        metadata = datatrove.metadata(
            recipe.tokenize.tokenizer, self._job.pinned["tokenizer"]["dtype"], shard.tokens or 0
        )
        return files | {
            f"{stem}.ds": Copy(ids),
            f"{stem}.ds.index": DatatroveIndex(index),
            f"{stem}.ds.metadata": Text(metadata),
        }

    def files(self) -> Files:
        job, recipe, kept, ingested = self._job, self._job.recipe, dict(self._kept), shards_of(self._sources)
        if recipe.tokenize and recipe.tokenize.shuffle_seed is not None:
            kept = shuffled(job, kept, recipe.tokenize.shuffle_seed, job.pinned["tokenizer"]["dtype"])
        files: Files = {}
        for language, shards in kept.items():
            for number, shard in enumerate(shards):
                files |= self._shard_files(language, number, shard)
        for folder, schema, sources in (
            ("dropped", DROPPED, [drops.file for drops in self._drops if drops.file]),
            ("errors", ERRORS, [source.errors.file for source in self._sources if source.errors]),
        ):
            files |= _numbered(folder, sources) or {f"{folder}/part-000000.parquet": EmptyTable(schema)}
        files |= _numbered("signals", [entry.signals for entry in self._filtered])
        if recipe.report.examples:
            files[EXAMPLES] = Copy(examples.build(job, ingested, self._drops))
        return files | index_files(job, ingested, self._filtered) | {"README.md": self._card()}
