"""Container stages: a command that turns a folder of shards into a folder of side files."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from corpusmill.errors import ClusterError, UserError
from corpusmill.extensions.applying import Described, keep_failure
from corpusmill.recipe.extensions import Container
from corpusmill.recipe.models import Recipe
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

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


def _checksums(container: Container) -> list[str]:
    """The checksums of the files among its words, such as a script beside the recipe."""
    paths = (os.path.join(container.folder or "/", word) for word in container.command)  # noqa: PTH118 (any text)
    return [models.checksum(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113 (never raises)


def pin_containers(recipe: Recipe, work: WorkFolder) -> dict[str, list[str]]:
    return {name: _checksums(container) for name, container in recipe.containers.items()}


def program_of(name: str, given: Container, checksums: list[str]) -> Program:
    return Program(
        name=name,
        words=list(given.command),
        folder=given.folder,
        variables={variable: value for variable, value in given.env.items() if isinstance(value, str)},
        format=given.format,
        signals=list(given.signals),
        labels=list(given.labels),
        depends_on=[json.dumps(given.model_dump(mode="json", include=_DECIDING)), *checksums],
    )


def run_command(work: WorkFolder, key: str, shard: Described, program: Program, folder: str) -> None:
    """On a worker, where there is no pod."""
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
            f"on {shard.in_words(work)}. "
            f"What it printed is in {keep_failure(work, key, ended.stdout[-_KEPT_OUTPUT:])}"
        )
