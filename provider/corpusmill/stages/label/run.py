"""label: a language model labels the documents that the other rules keep, or a sample of them.

The questions are shuffled by a hash of their text. One piece asks at a time, with all the requests that the recipe
allows, so that limit holds on any cluster.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from math import ceil

from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.llm import LlmClassifier, llms
from corpusmill.recipe.mix import exactly
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, fingerprint, marker_of
from corpusmill.runtime.selection import Pool, Selection, lowest
from corpusmill.runtime.shuffle import Shuffle
from corpusmill.runtime.workers import Actors
from corpusmill.stages.label import answer_store
from corpusmill.stages.label.endpoint import Endpoint, request_fields
from corpusmill.stages.label.labelling import Answered, Judge, Server, answers, label_columns, mostly_unlabelled
from corpusmill.stages.label.questions import Candidates, label_lots, questions
from corpusmill.stages.label.served_model import ServedModel
from corpusmill.stages.label.serving import Deployment
from corpusmill.stages.shared.coverage import names_model
from corpusmill.stages.shared.entries import Labelled, LanguageShard, Signals
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.stages.shared.verdicts import shards_and_signals
from corpusmill.store.folder import File

Shards = Sequence[tuple[LanguageShard, Signals]]

QUESTIONS_PER_PIECE = 5000
DOCUMENTS_PER_GROUP = 25_000
_MOST_PIECES = 2048


def _candidates(job: Job, settings: LlmClassifier, shards: Shards) -> dict[int, Candidates]:
    """By the shard's index. With language identification off, the user vouches for the language."""
    unknown = {f"{name}_score" for name in llms(job.recipe)}
    return {
        index: Candidates(
            shard,
            signals,
            [one for one in rules_for(job.recipe, shard.language) if one.signal not in unknown],
            settings.seed,
        )
        for index, (shard, signals) in enumerate(shards)
        if not job.recipe.language or settings.languages is None or shard.language in settings.languages
    }


def _sample(job: Job, settings: LlmClassifier, candidates: Sequence[Candidates]) -> tuple[Selection, int]:
    """And at most how many documents it holds."""
    if settings.sample is None or not candidates:
        return Selection(None), sum(one.shard.documents for one in candidates)
    lots = job.compute("shards", list(map(label_lots, candidates)))
    total = sum(file.documents for file in lots)
    wanted = min(settings.sample, total) if isinstance(settings.sample, int) else ceil(exactly(settings.sample) * total)
    return lowest(job, Pool(lots), wanted), wanted


def _judge(job: Job, name: str, settings: LlmClassifier) -> tuple[Judge, AbstractContextManager[object]]:
    """And what makes its server available. The server's address is no part of what an answer depends on."""
    server: Server
    asked: object
    running: AbstractContextManager[object]
    if settings.endpoint:
        asked = fields = request_fields(settings)
        server = Endpoint(settings.endpoint, fields, settings.api_key_env, settings.timeout)
        running = nullcontext()
    else:
        asked = model = ServedModel(**job.pinned["llms"][name])
        server = deployment = Deployment.of(model, settings, job.run.has_gpus)
        running = deployment.running(job.work.location)
    folder = f"{answer_store.FOLDER}/{fingerprint(asked, settings.prompt, settings.version)}"
    job.needed.add(folder)
    return Judge(name, folder, settings.prompt, settings.labels, server, settings.concurrency), running


def _ask(
    job: Job, name: str, settings: LlmClassifier, groups: ShardGroups, asked: Shuffle, count: int
) -> list[Answered]:
    judge, running = _judge(job, name, settings)
    pieces = [answers(judge, groups, asked.partition(p)) for p in range(count) if asked.partition(p).rows]
    results: list[Answered] = []
    with running if None in job.stored(pieces) else nullcontext():
        for piece in pieces:
            results += job.compute("question lists", [piece], actors=Actors(cpus=0))
            if results[-1].refused:
                # A refusal costs nothing and may pass, as one for lack of credit does, so the next run asks again.
                job.work.delete(marker_of(piece.key))
                job.provisional.add(piece.key)
            unlabelled = sum(one.unlabelled for one in results)
            total = unlabelled + sum(sum(one.counts.values()) for one in results)
            if 2 * unlabelled > total and (piece is pieces[-1] or 2 * total > QUESTIONS_PER_PIECE):
                raise mostly_unlabelled(name, unlabelled, total, next(one.failures for one in results if one.failures))
    return results


def _label(job: Job, source: str, name: str, shards: Shards) -> tuple[list[File], Labelled]:
    """One classifier, on the shards of one source."""
    settings = llms(job.recipe)[name]
    candidates, sizes = _candidates(job, settings, shards), [shard.documents for shard, _ in shards]
    sample, most = _sample(job, settings, list(candidates.values()))
    groups, count = ShardGroups.of(sizes, DOCUMENTS_PER_GROUP), min(ceil(most / QUESTIONS_PER_PIECE), _MOST_PIECES) or 1
    indexes = [range(len(shards))[groups.shards(group)] for group in range(groups.count)]
    listed = (
        [
            (index, candidates[index], names_model(job, shards[index][0].language))
            for index in own
            if index in candidates
        ]
        for own in indexes
    )
    asked = Shuffle(job.compute("groups", [questions(own, sample, settings.max_characters, count) for own in listed]))
    results = _ask(job, name, settings, groups, asked, count)
    labels = Shuffle([result.labels for result in results])
    pieces = [
        label_columns(
            name, settings.scores, own.start, sizes[own.start : own.stop], labels.partition(g) if labels else None
        )
        for g, own in enumerate(indexes)
    ]
    counts: Counter[str] = sum((Counter(result.counts) for result in results), Counter())
    totals = (sum(getattr(one, key) for one in results) for key in ("unlabelled", "prompt_tokens", "answer_tokens"))
    labelled = Labelled(name, source, {label: counts[label] for label in settings.labels}, *totals)
    return [file for files in job.compute("groups", pieces) for file in files], labelled


def run(job: Job) -> Result:
    shards = list(zip(*shards_and_signals(job), strict=True))
    entries, totals = [Signals([]) for _ in shards], []
    for source, own in job.by_source().items():
        indexes = [index for index, (shard, _) in enumerate(shards) if shard.source_name == source]
        for name in llms(own.recipe) if indexes else ():
            files, labelled = _label(own, source, name, [shards[index] for index in indexes])
            totals.append(labelled)
            for index, file in zip(indexes, files, strict=True):
                entries[index].files.append(file)
    job.add(Signals, entries)
    job.add(Labelled, totals)
    return {"labelled": sum(sum(one.labels.values()) for one in totals)}
