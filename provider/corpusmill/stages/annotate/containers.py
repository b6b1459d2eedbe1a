"""Container stages, as pieces of `annotate`. Each is given only the documents that it has not seen before."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.extensions.columns import as_documents
from corpusmill.extensions.container_files import read_output, write_input
from corpusmill.extensions.containers import Program, program_of, run_command
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, step
from corpusmill.runtime.row_cache import RowCache, in_order, unknown_rows
from corpusmill.runtime.row_keys import ROW_KEY, row_keys
from corpusmill.stages.shared.entries import LanguageShard
from corpusmill.stages.shared.side_files import SideFile
from corpusmill.store.work import WorkFolder


def _file(folder: Path, side: str, key: str, suffix: str) -> Path:
    return folder / side / f"{key.rpartition('/')[2]}.{suffix}"


def _note(file: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def hand_over(
    work: WorkFolder, key: str, shard: LanguageShard, program: Program, cache: RowCache, folder: Path
) -> None:
    """Also leaves notes for `take_back`, which in a pod is another process."""
    for side in ("input", "output", "notes"):
        (folder / side).mkdir(exist_ok=True)
    documents = as_documents(work.load_table(shard.file), shard.language)
    keys = row_keys(documents)
    known = cache.known(work, keys)
    rows = unknown_rows(keys, known)
    # At least one, since a command may fail on an empty file or folder.
    rows = rows if len(rows) else np.zeros(1, np.int64)
    write_input(documents.take(rows) if known else documents, _file(folder, "input", key, program.format))
    is_given = np.isin(np.arange(len(keys)), rows)
    _note(_file(folder, "notes", key, "rows"), pa.table({"id": documents["id"], ROW_KEY: keys, "is_given": is_given}))
    if known:
        _note(_file(folder, "notes", key, "known"), pa.concat_tables(known))


def take_back(
    work: WorkFolder, key: str, shard: LanguageShard, program: Program, cache: RowCache, folder: Path
) -> SideFile:
    notes = {file.suffix: pa.ipc.open_file(file).read_all() for file in (folder / "notes").glob(f"{Path(key).name}.*")}
    given = notes[".rows"].filter(notes[".rows"]["is_given"])
    try:
        table = read_output(_file(folder, "output", key, program.format), given["id"], program.signals, program.labels)
    except ValueError as error:
        raise UserError(f"The container {program.name} failed on {shard.in_words(work)}: {error}") from None
    results = [table.append_column(ROW_KEY, given[ROW_KEY]), *([notes[".known"]] if ".known" in notes else [])]
    file = work.store_table(f"{key}.parquet", in_order(notes[".rows"][ROW_KEY].combine_chunks(), results))
    cache.remember(work, [file])
    return SideFile(file, len(table))


@step(version=2)
def contained(work: WorkFolder, key: str, shard: LanguageShard, program: Program, cache: RowCache) -> SideFile:
    with TemporaryDirectory(prefix="corpusmill-") as folder:
        hand_over(work, key, shard, program, cache, Path(folder))
        run_command(work, key, shard, program, folder)
        return take_back(work, key, shard, program, cache, Path(folder))


def pieces(job: Job, name: str, shards: list[LanguageShard]) -> list[Piece[SideFile]]:
    program = program_of(name, job.recipe.containers[name], job.pinned["containers"][name])
    return [contained(shard, program, RowCache.of(job, shard, contained, program)) for shard in shards]


def has_pod(job: Job, name: str) -> bool:
    return job.run.has_pods and name in job.stage.pods(job.recipe)


def side_files(job: Job, name: str, shards: list[LanguageShard]) -> list[SideFile | None]:
    """Runs a plain command. Of a container that has a pod, it gives None for each shard that is left to that."""
    if has_pod(job, name):
        return job.stored(pieces(job, name, shards))
    return list(job.compute("commands", pieces(job, name, shards), job.recipe.containers[name].gpus))
