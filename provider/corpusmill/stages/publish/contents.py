"""What a data set holds: its report, and its files, each with how it is made."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pyarrow.parquet as pq

from corpusmill.extensions.user_stages import edits_in
from corpusmill.formats import jsonl_output
from corpusmill.formats.card import card
from corpusmill.recipe.added_signals import SOURCE_NAME, Added
from corpusmill.report.build import Report, ShardTally, build_report, errors_by_file, funnel_of
from corpusmill.report.files import EXAMPLES
from corpusmill.runtime.job import Job
from corpusmill.stages.publish import examples, histograms
from corpusmill.stages.publish.index import index_files
from corpusmill.stages.publish.mix import about_the_mix, mix_files
from corpusmill.stages.publish.placing import Copy, EmptyTable, Files, JsonLines, Text
from corpusmill.stages.publish.shuffling import KeptShard, shuffled
from corpusmill.stages.publish.token_files import token_files
from corpusmill.stages.shared.coverage import names_model, scores_toxicity
from corpusmill.stages.shared.dropped import DROPPED, with_source_name
from corpusmill.stages.shared.entries import (
    Cluster,
    Cutoff,
    Drops,
    Ingested,
    Kept,
    Labelled,
    LanguageShard,
    Overview,
    Passages,
    Tokens,
    Uncompared,
    shards_of,
)
from corpusmill.stages.shared.losses import ERRORS, Losses, count_errors
from corpusmill.stages.shared.rank_keys import best_value_left_out
from corpusmill.stages.shared.verdicts import added_columns
from corpusmill.store.folder import FORMAT_VERSION, File


def _numbered(folder: str, sources: Sequence[File]) -> Files:
    return {f"{folder}/part-{number:06}.parquet": Copy(source) for number, source in enumerate(sources)}


class Contents:
    """The report needs only manifests and signals. The files take more work, which a closed gate saves."""

    def __init__(self, job: Job) -> None:
        self._job, [self.overview], self._sources = job, job.read(Overview), job.by_source()
        self._ingested, self._shards, self._filtered = job.read(Ingested), job.read(LanguageShard), job.read(Kept)
        drops = job.read_all(Drops)
        # Published data sets list the duplicates first.
        self._drops = [entry for entries in (drops.pop("split"), *drops.values()) for entry in entries]
        self._kept: dict[str, list[KeptShard]] = defaultdict(list)
        self._infinite = sorted({name for entry in self._filtered for name in entry.infinite_fields})
        self._tallies: dict[str, list[ShardTally]] = {name: [] for name in self._sources}
        self._tokenized = job.read(Tokens) or [Tokens()] * len(self._shards)
        for shard, entry, tokens in zip(self._shards, self._filtered, self._tokenized, strict=True):
            if entry.file:
                language, count = shard.language, sum(tokens.by_input) if tokens.files else None
                self._kept[language].append(KeptShard(entry.file, entry.kept, tokens.files, count))
                own, by_input = self._sources[shard.source_name], (entry.kept_by_input, tokens.by_input)
                judged = scores_toxicity(own, language), names_model(own, language) is not None
                self._tallies[shard.source_name].append(
                    ShardTally(language, entry.kept, count, *by_input, entry.pii, *judged)
                )

    def _edited(self) -> Counter[str]:
        changed: Counter[str] = Counter()
        for group in self._ingested:
            for edit, count in zip(edits_in(self._sources[group.source_name].pinned), group.changed, strict=True):
                changed[edit.name] += count
        return changed

    def _about_optional_steps(self) -> Report:
        pinned, report = self._job.pinned, Report()
        if edited := self._edited():
            report["edited"] = [{"by": name, "documents": count} for name, count in edited.items()]
        for uncompared in self._job.read(Uncompared):
            report["not_embedded"] = uncompared.documents
        if passages := self._job.read(Passages):
            counts = "documents", "passages", "bytes"
            report["repeated"] = {name: sum(getattr(one, name) for one in passages) for name in counts}
        if any("block" in own.pinned for own in self._sources.values()):
            report["without_url"] = sum(group.without_url for group in self._ingested)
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
            for origin in {one.chat_template for one in self._tokenized} - {""}:
                report["tokenizer"]["chat_template"] = origin
        if self.overview.revisions:
            report["revisions"] = self.overview.revisions
        if labelled := self._job.read(Labelled):
            report["labelled"] = list(map(asdict, labelled))
        if cutoffs := self._job.read(Cutoff):
            report["cutoffs"] = [
                {"source_name": one.source_name, **asdict(one.ranking), "reason": one.ranking.reason}
                | {"ranked": one.ranked, "best_dropped": best_value_left_out(one)}
                for one in cutoffs
            ]
        return report | about_the_mix(self._job)

    def _signals(self, added: list[Added], kept: int) -> list[Report]:
        """Each source has its own histograms, since it has its own limits."""
        signals = []
        for name, own in self._sources.items():
            rows = [row for row, shard in enumerate(self._shards) if shard.source_name == name]
            built = histograms.build(
                own, [self._shards[row] for row in rows], [self._filtered[row] for row in rows], added
            )
            of_others = kept - sum(tally.kept for tally in self._tallies[name])
            for signal in built:
                bounds = [other | {"kept": other["kept"] + of_others} for other in signal["other_bounds"]]
                signals.append(signal | {"other_bounds": bounds} | ({SOURCE_NAME: name} if name else {}))
        return signals

    def _about_a_source(self, name: str, order: list[str]) -> Report:
        groups = [group for group in self._ingested if group.source_name == name]
        drops = [entry for entry in self._drops if entry.source_name == name]
        read = sum(file.counts["records"] for group in groups for file in group.files)
        counts = funnel_of(
            self._job.recipe, order, read, count_errors(groups), list(map(vars, drops)), self._tallies[name]
        )
        twins: Counter[str] = sum((Counter(entry.twins_in) for entry in drops), Counter())
        return {"name": name, **counts, "duplicates_of": {other: twins[other] for other in self._sources}}

    def report(self) -> Report:
        job, overview, groups = self._job, self.overview, self._ingested
        read = [0] * len(job.recipe.inputs)
        for group in groups:
            for input, file in zip(group.inputs, group.files, strict=True):
                read[input] += file.counts["records"]
        added = added_columns(job, self._filtered[0].added if self._filtered else [])
        order, drops = [stage.name for stage in job.run.stages], list(map(vars, self._drops))
        tallies = [tally for own in self._tallies.values() for tally in own]
        return build_report(job.recipe, order, read, count_errors(groups), drops, tallies) | {
            **(
                {"sources": [self._about_a_source(name, order) for name in self._sources]} if job.recipe.sources else {}
            ),
            "errors_by_file": errors_by_file(row for one in groups if one.errors for row in one.errors.by_file),
            "largest_clusters": [cluster.survivor for cluster in job.read(Cluster)],
            "signals": self._signals(added, sum(tally.kept for tally in tallies)),
            "added_columns": list(map(asdict, added)),
            "date": job.run.date and job.run.date.name,
            "against": list(overview.history.against),
            "missing_inputs": overview.missing_inputs,
            "formats": overview.formats,
            "passed_over": overview.passed_over,
            **Losses(file for group in groups for file in group.files).for_the_report(overview.passed_over_bytes),
            **self._about_optional_steps(),
        }

    def _card(self) -> Text:
        suffix, schema = self._job.recipe.output_format, None
        if suffix != "parquet" and self._kept:
            stored = pq.read_schema(self._job.work.load(next(iter(self._kept.values()))[0].file))
            schema = jsonl_output.schema_of_lines(stored, self._infinite)
        return Text(card(suffix, schema, FORMAT_VERSION))

    def _shard_files(self, language: str, number: int, shard: KeptShard) -> Files:
        suffix = self._job.recipe.output_format
        documents = Copy(shard.file) if suffix == "parquet" else JsonLines(shard.file, language, self._infinite)
        files: Files = {f"documents/language={language}/part-{number:06}.{suffix}": documents}
        if shard.token_files:
            files |= token_files(self._job, f"tokens/{language}/part-{number:06}", shard.token_files, shard.tokens or 0)
        return files

    def files(self) -> Files:
        job, recipe, kept, ingested = self._job, self._job.recipe, dict(self._kept), shards_of(self._ingested)
        if recipe.tokenize and recipe.tokenize.shuffle_seed is not None:
            kept = shuffled(job, kept, recipe.tokenize.shuffle_seed, job.pinned["tokenizer"]["dtype"])
        files: Files = {}
        for language, shards in kept.items():
            for number, shard in enumerate(shards):
                files |= self._shard_files(language, number, shard)
        no_drops = with_source_name(DROPPED.empty_table(), next(iter(self._sources))).schema
        for folder, schema, sources in (
            ("dropped", no_drops, [drops.file for drops in self._drops if drops.file]),
            ("errors", ERRORS, [group.errors.file for group in self._ingested if group.errors]),
        ):
            files |= _numbered(folder, sources) or {f"{folder}/part-000000.parquet": EmptyTable(schema)}
        files |= _numbered("signals", [entry.signals for entry in self._filtered])
        if recipe.report.examples:
            files[EXAMPLES] = Copy(examples.build(job, ingested, self._drops))
        return files | mix_files(job) | index_files(job, ingested, self._filtered) | {"README.md": self._card()}
