"""Container stages: a command turns a folder of shards into a folder of side files, which are then checked.

A worker runs it for one shard at a time. In a pod, `fetch` comes before it and `store` after it, for a task's shards.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from corpusmill.errors import ClusterError, UserError
from corpusmill.recipe.graph import POD_PREFIX
from corpusmill.stages.applying import keep_failure
from corpusmill.stages.columns import as_documents
from corpusmill.stages.container_files import read_output, write_input
from corpusmill.stages.job import Job
from corpusmill.stages.language_shards import LanguageShard
from corpusmill.stages.naming import describe_shard
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step, write_marker

_KEPT_OUTPUT = 1 << 20
_DECIDING = {"image", "version", "env", "env_from_secrets", "volumes"}
_KEYS = ("AWS_", "GOOGLE_APPLICATION_CREDENTIALS", "RAY_")


@dataclass(frozen=True)
class Program:
    name: str
    words: list[str]
    folder: str | None = field(compare=False)
    variables: dict[str, str]
    format: str
    signals: list[str]
    labels: list[str]
    depends_on: list[str]


def _file(folder: Path, side: str, key: str, program: Program) -> Path:
    return folder / side / f"{key.rpartition('/')[2]}.{program.format}"


def _hand_over(work: Folder, key: str, shard: LanguageShard, program: Program, folder: Path) -> None:
    for side in ("input", "output"):
        (folder / side).mkdir(exist_ok=True)
    write_input(as_documents(work.read_table(shard.file), shard.language), _file(folder, "input", key, program))


def _take_back(work: Folder, key: str, shard: LanguageShard, program: Program, folder: Path) -> Result:
    ids = work.read_table(shard.file, ["id"])["id"]
    try:
        table = read_output(_file(folder, "output", key, program), ids, program.signals, program.labels)
    except ValueError as error:
        raise UserError(f"The container {program.name} failed on {describe_shard(work, shard.file)}: {error}") from None
    work.write_table(f"{key}.parquet", table)
    return {"documents": len(table)}


@step(version=1)
def contained(work: Folder, key: str, shard: LanguageShard, program: Program) -> Result:
    with tempfile.TemporaryDirectory(prefix="corpusmill-") as folder:
        _hand_over(work, key, shard, program, Path(folder))
        # As in a pod, it is not given the keys to the storage or the cluster.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_KEYS)}
        try:
            ended = subprocess.run(
                [*program.words, f"{folder}/input", f"{folder}/output"],
                cwd=program.folder if program.folder and Path(program.folder).is_dir() else folder,
                env=inherited | program.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise UserError(
                f"The container {program.name} runs as a plain command here, and {program.words[0]!r} does not start: "
                f"{error.strerror}. The command is a list of words, which no shell reads."
            ) from None
        if ended.returncode:
            raise ClusterError(
                f"The container {program.name} ended with code {ended.returncode} "
                f"on {describe_shard(work, shard.file)}. "
                f"What it printed is in {keep_failure(work, key, ended.stdout[-_KEPT_OUTPUT:])}"
            )
        return _take_back(work, key, shard, program, Path(folder))


def _pieces(job: Job, plan: Plan, name: str, shards: list[LanguageShard]) -> list[Piece]:
    given = job.recipe.containers[name]
    variables = {variable: value for variable, value in given.env.items() if isinstance(value, str)}
    deciding = json.dumps(given.model_dump(mode="json", include=_DECIDING))
    program = Program(
        name=name,
        words=list(given.command),
        folder=given.folder,
        variables=variables,
        format=given.format,
        signals=list(given.signals),
        labels=list(given.labels),
        depends_on=[deciding, *plan.models["containers"][name]],
    )
    return [contained(shard, program) for shard in shards]


def _has_pod(job: Job, name: str) -> bool:
    return job.has_pods and job.recipe.containers[name].image is not None


def run_or_count(job: Job, plan: Plan, shards: list[LanguageShard]) -> Result:
    """Runs the plain commands, and says how many shards are left for each pod."""
    pending = {}
    for name, container in job.recipe.containers.items():
        if _has_pod(job, name):
            pending[name] = len(job.missing(_pieces(job, plan, name, shards)))
        else:
            job.compute("commands", _pieces(job, plan, name, shards), container.gpus)
    return {"pending": pending} if pending else {}


def side_files(job: Job, plan: Plan, name: str, shards: list[LanguageShard]) -> list[str]:
    pieces = _pieces(job, plan, name, shards)
    job.require(POD_PREFIX + name if _has_pod(job, name) else "annotate", pieces)
    return [f"{piece.key}.parquet" for piece in pieces]


def fetch(job: Job, plan: Plan, name: str, shards: list[LanguageShard], folder: Path) -> Result:
    pieces = _pieces(job, plan, name, shards)
    # A task that is cleared after it succeeded has nothing to do, and a shell's glob fails on an empty folder.
    wanted = job.missing(pieces) or pieces[:1]
    for piece in wanted:
        _hand_over(job.work, piece.key, piece.args[0], piece.args[1], folder)
    (folder / "output").mkdir(exist_ok=True)
    (folder / "output").chmod(0o777)  # The image may run as any user.
    return {"shards": len(wanted)}


def store(job: Job, plan: Plan, name: str, shards: list[LanguageShard], folder: Path) -> Result:
    documents, missing = 0, job.missing(_pieces(job, plan, name, shards))
    for piece in missing:
        result = _take_back(job.work, piece.key, piece.args[0], piece.args[1], folder)
        write_marker(job.work, piece.key, result)
        documents += result["documents"]
    return {"documents": documents, "reused": not missing}
