"""What a data set holds: its files, each with its making, and its report."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from corpusmill.formats import datatrove, jsonl_output
from corpusmill.formats import index as index_format
from corpusmill.formats.card import card
from corpusmill.formats.readers import suffix_of
from corpusmill.recipe.models import Recipe
from corpusmill.report.build import Report, ShardTally, build_report, errors_by_file
from corpusmill.report.files import EXAMPLES
from corpusmill.stages import annotate, examples, filter, histograms, index, ingest, split, tokenize
from corpusmill.stages.job import Job
from corpusmill.stages.placing import Copy, DatatroveIndex, JsonLines, Text
from corpusmill.stages.plan import Plan
from corpusmill.stages.shuffling import KeptShard, shuffled
from corpusmill.store.folder import FORMAT_VERSION
from corpusmill.store.pieces import Result

Files = dict[str, Copy]
_NO_TOKENS: Result = {"stem": None, "tokens": None, "tokens_by_input": []}


def _numbered(folder: str, sources: Sequence[str]) -> Files:
    return {f"{folder}/part-{number:06}.parquet": Copy(source) for number, source in enumerate(sources)}


def _shard_files(
    recipe: Recipe, plan: Plan, language: str, number: int, shard: KeptShard, infinite: list[str]
) -> Files:
    documents = Copy(shard.file) if recipe.output_format == "parquet" else JsonLines(shard.file, language, infinite)
    files = {f"documents/language={language}/part-{number:06}.{recipe.output_format}": documents}
    if recipe.tokenize is None:
        return files
    stem, ids, lengths = f"tokens/{language}/part-{number:06}", f"{shard.token_stem}.bin", f"{shard.token_stem}.idx"
    if recipe.tokenize.format == "megatron":
        return files | {f"{stem}.bin": Copy(ids), f"{stem}.idx": Copy(lengths)}
    metadata = datatrove.metadata(recipe.tokenize.tokenizer, plan.models["tokenizer"]["dtype"], shard.tokens or 0)
    return files | {
        f"{stem}.ds": Copy(ids),
        f"{stem}.ds.index": DatatroveIndex(lengths),
        f"{stem}.ds.metadata": Text(metadata),
    }


class Contents:
    """The report needs only markers and signals. The files take more work, which a closed gate saves."""

    def __init__(self, job: Job, plan: Plan) -> None:
        self._job, self._plan = job, plan
        divided = self._divided = split.load(job, plan)
        self._corpus = ingest.load(job, plan)
        self._filtered = job.require("filter", filter.pieces(job, plan, divided.shards))
        self._drops = [*divided.drops, *(result["drops"] for result in (*self._corpus.results, *self._filtered))]
        tokenized = iter(job.require("tokenize", tokenize.pieces(plan, self._filtered)) if job.recipe.tokenize else [])
        self._kept: dict[str, list[KeptShard]] = defaultdict(list)
        self._infinite = sorted({name for result in self._filtered for name in result["infinite_fields"]})
        self._tallies = []
        for shard, result in zip(divided.shards, self._filtered, strict=True):
            if kept := result["kept"]:
                language, tokens = shard.language, next(tokenized, _NO_TOKENS)
                self._kept[language].append(KeptShard(result["file"], kept, tokens["stem"], tokens["tokens"]))
                judged = annotate.scores_toxicity(job, language), annotate.names_model(job, plan, language) is not None
                by_input = result["kept_by_input"], tokens["tokens_by_input"]
                self._tallies.append(ShardTally(language, kept, tokens["tokens"], *by_input, result["pii"], *judged))

    def report(self) -> Report:
        recipe, plan, results = self._job.recipe, self._plan, self._corpus.results
        read = [0] * len(recipe.input)
        for source, result in zip(plan.sources, results, strict=True):
            for input, tally in zip(source.inputs, result["files"], strict=True):
                read[input] += tally["records"]
        report = build_report(recipe, read, ingest.count_errors(results), self._drops, self._tallies)
        added = plan.added(recipe)
        report |= {
            "errors_by_file": errors_by_file(row for result in results for row in result.get("errors_by_file", ())),
            "largest_clusters": self._divided.clusters,
            "signals": histograms.build(self._job, self._divided.shards, self._filtered, added),
            "added_columns": list(map(asdict, added)),
            "date": self._job.date and self._job.date.name,
            "against": [earlier.dataset for earlier in plan.earlier],
            "missing_inputs": plan.missing_inputs,
            "formats": dict(Counter(suffix_of(file.name) for file in plan.files).most_common()),
            "passed_over": plan.passed_over,
            **ingest.losses(plan, results).for_the_report(plan.passed_over_bytes),
        }
        if plan.edits:
            changed = np.sum([result["changed"] for result in results], axis=0).tolist()
            report["edited"] = [{"by": use.name, "documents": n} for use, n in zip(plan.edits, changed, strict=True)]
        if recipe.block:
            report["without_url"] = ingest.count_without_url(results)
        if recipe.decontaminate:
            hits: Counter[str] = sum((Counter(result["benchmark_hits"]) for result in self._filtered), Counter())
            listed = [row | {"documents": hits[row["benchmark"]]} for row in plan.models["benchmarks"]["listed"]]
            report["benchmarks"] = sorted(listed, key=lambda row: -row["documents"])
        if tokenizer := plan.models.get("tokenizer"):
            report["tokenizer"] = {
                "checksum": tokenizer["file"].rpartition("/")[2],
                "dtype": np.dtype(tokenizer["dtype"]).name,
                **{role: tokenizer[role] for role in ("bos_id", "eos_id")},
            }
        return report

    def _index_files(self) -> Files:
        indexed, checksum = index.build(self._job, self._corpus.shards, len(self._plan.earlier_files), self._filtered)
        files = _numbered(index_format.FOLDER, list(indexed))
        manifest: Result = {
            "format_version": FORMAT_VERSION,
            "settings": index_format.SETTINGS,
            "checksum": checksum,
            "files": dict(zip(files, indexed.values(), strict=True)),
        }
        return files | {index_format.MANIFEST: Text(json.dumps(manifest, indent=2) + "\n")}

    def _card(self) -> Text:
        suffix, schema = self._job.recipe.output_format, None
        if suffix != "parquet" and self._kept:
            stored = self._job.work.read_schema(next(iter(self._kept.values()))[0].file)
            schema = jsonl_output.schema_of_lines(stored, self._infinite)
        return Text(card(suffix, schema, FORMAT_VERSION))

    def files(self) -> Files:
        recipe, plan, kept = self._job.recipe, self._plan, dict(self._kept)
        if recipe.tokenize and recipe.tokenize.shuffle_seed is not None:
            kept = shuffled(self._job, kept, recipe.tokenize.shuffle_seed, plan.models["tokenizer"]["dtype"])
        files: Files = {}
        for language, shards in kept.items():
            for number, shard in enumerate(shards):
                files |= _shard_files(recipe, plan, language, number, shard, self._infinite)
        files |= _numbered("dropped", [result["dropped_file"] for result in self._drops if result["removed"]])
        files |= _numbered("errors", [result["errors_file"] for result in self._corpus.results if result["errors"]])
        files |= _numbered("signals", [result["signals_file"] for result in self._filtered])
        if recipe.report.examples:
            files[EXAMPLES] = Copy(examples.build(self._job, plan, self._corpus.shards, self._drops))
        return files | self._index_files() | {"README.md": self._card()}
