"""Asks for the answers that are not stored yet, and turns all into labels."""

from collections import Counter
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import UserError
from corpusmill.extensions.applying import keep_failure
from corpusmill.recipe.llm import TEXT
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, read_segments, write_partitioned
from corpusmill.stages.label.answer_store import AnswerStore
from corpusmill.stages.label.asking import Answer, Asker, RefusedError
from corpusmill.stages.shared.groups import ShardGroups, numbers, numbers_in
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.answers import LabelReader

# A wrong prompt is found out after this many answers, and not after all have been paid for.
_ENOUGH_TO_JUDGE, _HOPELESS_SHARE = 50, 0.8
_SHOWN_FAILURES = 10


class Server(Protocol):
    def connect(self) -> Asker: ...


@dataclass(frozen=True)
class Judge:
    name: str = field(compare=False)
    folder: str
    """Of its stored answers. It is named by all that they depend on."""
    prompt: str
    labels: tuple[str, ...]
    server: Server = field(compare=False)
    concurrency: int = field(compare=False)


@dataclass(frozen=True)
class Answered:
    labels: PartitionedFile
    counts: dict[str, int]
    """The documents with each label."""
    unlabelled: int
    prompt_tokens: int
    answer_tokens: int
    refused: int
    failures: str | None
    """Where some answers that are no label can be read."""


def mostly_unlabelled(name: str, unlabelled: int, total: int, failures: str | None) -> UserError:
    return UserError(
        f"classifiers.{name}: {unlabelled:,} of {total:,} answers are none of its labels. Some are in {failures}. "
        "Reword the prompt, raise max_answer_tokens, or set constrain: true. To ask the same again, change version."
    )


def _new_answers(
    judge: Judge, store: AnswerStore, texts: Mapping[str, str]
) -> Generator[tuple[str, Answer | RefusedError]]:
    def ask(key: str) -> tuple[str, Answer | RefusedError]:
        try:
            answer = asker(judge.prompt.replace(TEXT, texts[key]))
        except RefusedError as refusal:
            return key, refusal
        store.add(key, answer)
        return key, answer

    if not texts:
        return
    asker, threads = judge.server.connect(), ThreadPoolExecutor(judge.concurrency)
    try:
        yield from (done.result() for done in as_completed([threads.submit(ask, key) for key in texts]))
    finally:
        # The requests that are open have been paid for, so their answers are waited for.
        threads.shutdown(wait=False, cancel_futures=True)
        asker.close()
        threads.shutdown()


@step(version=2)
def answers(work: WorkFolder, key: str, judge: Judge, groups: ShardGroups, questions: Partition) -> Answered:
    table, read = read_segments(work, questions), LabelReader(judge.labels)
    texts = dict(zip(table["key"].to_pylist(), table["text"].to_pylist(), strict=True))
    store = AnswerStore(work, judge.folder, set(texts))
    stored, labels, failed, refused = dict(store.known), dict[str, str](), dict[str, str](), 0

    def keep_failures() -> str:
        shown = (failed[one] for one in sorted(failed)[:_SHOWN_FAILURES])
        return keep_failure(work, key, "\n-----\n".join(shown).encode())

    def note(question: str, answer: Answer | RefusedError) -> None:
        if isinstance(answer, Answer) and (label := read(answer.text, answer.is_whole)):
            labels[question] = label
        else:
            failed[question] = answer.text if isinstance(answer, Answer) else f"Refused with {answer}"
        if (seen := len(labels) + len(failed)) >= _ENOUGH_TO_JUDGE and len(failed) > _HOPELESS_SHARE * seen:
            raise mostly_unlabelled(judge.name, len(failed), seen, keep_failures())

    for question in sorted(stored):
        note(question, stored[question])
    with closing(_new_answers(judge, store, {one: texts[one] for one in sorted(texts.keys() - stored.keys())})) as new:
        for question, answer in new:
            refused += isinstance(answer, RefusedError)
            if 2 * refused > min(len(texts), max(len(labels) + len(failed), _ENOUGH_TO_JUDGE)):
                failed[question] = f"Refused with {answer}"
                raise UserError(
                    f"classifiers.{judge.name}: the server refuses most requests, and says why in "
                    f"{keep_failures()}. If the documents are too long for the model, lower max_characters."
                )
            note(question, answer)
    store.compact()

    found = pa.table(
        {"place": table["place"], "label": pa.array(map(labels.get, table["key"].to_pylist()), pa.string())}
    )
    return Answered(
        write_partitioned(work, key, found, groups.holding(numbers(found, "place")), groups.count),
        Counter(found["label"].drop_null().to_pylist()),
        found["label"].null_count,
        sum(answer.prompt_tokens for answer in store.known.values()),
        sum(answer.answer_tokens for answer in store.known.values()),
        refused,
        keep_failures() if failed else None,
    )


@step(version=1)
def label_columns(
    work: WorkFolder,
    key: str,
    name: str,
    scores: dict[str, float],
    first: int,
    documents: list[int],
    labels: Partition | None,
) -> list[File]:
    """A side file for each shard from the index `first` on, given the number of its documents."""
    found = (
        read_segments(work, labels) if labels else pa.schema({"place": pa.int64(), "label": pa.string()}).empty_table()
    )
    files = []
    for index, count in enumerate(documents, first):
        own = found["label"].take(pc.index_in(pa.array(numbers_in(index, count)), found["place"].combine_chunks()))
        values = pa.array(scores.values(), pa.float64()).take(pc.index_in(own, pa.array(scores.keys(), pa.string())))
        files.append(
            work.store_table(f"{key}.{index}.parquet", pa.table({f"{name}_score": values, f"{name}_label": own}))
        )
    return files
