"""What passes between a stage's Ray job and whoever submitted it.

A request travels on the command line, or in a file that Ray hands to the job if it is too long for that. Ray's Jobs API
has no result channel, so progress and results are lines of the job's log.
"""

import base64
import hashlib
import json
import os
import re
import shlex
import sys
import time
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from corpusmill.errors import ClusterError, CorpusmillError, NoInputError, UserError
from corpusmill.recipe.date_fields import has_date
from corpusmill.report.wording import duration

VERSION = 3
_RESULT = "corpusmill-result "
TAB = "corpusmill-tab "
_MOST_RESULT_BYTES = 48_000
# Linux allows an argument 128 KiB, and Ray gives the whole command to a shell as one.
_MOST_ARGUMENT_BYTES = 130_000
_FILE_SUFFIX = ".request"
_PROGRESS = re.compile(
    r"corpusmill (\w+): (?:started|(\d+)/(\d+) ([a-z]+(?: [a-z]+)?) done(, [\w., ]*(?:left|minute|second))?)"
)


@dataclass(frozen=True)
class Request:
    stages: list[str]
    run: str
    recipe: dict[str, Any]
    plan: str | None = None
    part: dict[str, Any] | None = None
    date: str | None = None
    has_pods: bool = False
    """Whether the submitter runs the containers that have an image. Otherwise `annotate` runs their commands."""
    has_gpus: bool = False
    version: int = VERSION

    def encoded(self) -> str:
        # Base64, because Ray hands the command to a shell, expands variables in it and copies it into the log,
        # where a path could pass for a result.
        return base64.urlsafe_b64encode(json.dumps(asdict(self)).encode()).decode()

    def submission(self, python: str) -> tuple[str, dict[str, bytes]]:
        """The job's command, and the files that have to be on its module path."""
        argument, files = self.encoded(), {}
        if len(argument) > _MOST_ARGUMENT_BYTES:
            name = hashlib.sha256(argument.encode()).hexdigest()[:32] + _FILE_SUFFIX
            argument, files = name, {name: argument.encode()}
        return shlex.join([python, "-m", "corpusmill.engine.job", argument]), files

    def command(self, python: str) -> str:
        return self.submission(python)[0]

    def _with_one_input(self) -> "Request":
        """The first with a date, if there is one, since that makes the recipe a dated one."""

        def shortened(section: dict[str, Any]) -> dict[str, Any]:
            if "sources" in section:
                return section | {"sources": {name: shortened(own) for name, own in section["sources"].items()}}
            inputs = [section["input"]] if isinstance(section["input"], str) else section["input"]
            return section | {"input": [next(filter(has_date, inputs), inputs[0])]}

        return replace(self, recipe=shortened(self.recipe))

    def ending(self) -> "Request":
        """With no stage: it only releases the run's leases."""
        return replace(self._with_one_input(), stages=[], part=None)

    def for_a_pod(self) -> str:
        """Ray hands a pod no file. But a pod reads only shards, so the plan stands in for a long list of inputs."""
        argument = self.encoded()
        if len(argument) <= _MOST_ARGUMENT_BYTES:
            return argument
        if not self.plan:
            raise UserError("The recipe lists too many inputs for a container's task to be tested alone. Run the DAG.")
        return self._with_one_input().encoded()

    @classmethod
    def parse(cls, argument: str) -> "Request":
        if argument.endswith(_FILE_SUFFIX):
            files = (Path(folder, argument) for folder in sys.path)
            if (file := next(filter(os.path.isfile, files), None)) is None:
                raise ClusterError(f"Ray did not put the job's request, {argument}, on the PYTHONPATH")
            argument = file.read_text()
        fields = json.loads(base64.urlsafe_b64decode(argument))
        if fields["version"] != VERSION:
            raise UserError("The cluster runs another version of corpusmill than the one that submitted this job.")
        return cls(**fields)


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int = 0
    total: int = 0
    what: str = ""
    pace: str = ""

    def after(self, seconds: float) -> "Progress":
        """With the rate so far, and the time that the rest would take at it."""
        rate = self.done / seconds
        pace = f", {rate:,.1f} a second" if rate >= 1 else f", {60 * rate:.3g} a minute"
        left = f", about {duration((self.total - self.done) / rate)} left" if self.done < self.total else ""
        return replace(self, pace=pace + left)

    def words(self) -> str:
        return f"{self.done}/{self.total} {self.what} done{self.pace}" if self.total else "started"

    def line(self) -> str:
        return f"corpusmill {self.stage}: {self.words()}"

    @classmethod
    def parse(cls, line: str) -> "Progress | None":
        found = _PROGRESS.search(line)
        return cls(found[1], int(found[2] or 0), int(found[3] or 0), found[4] or "", found[5] or "") if found else None


class ProgressLines:
    """The progress of one list of calls. Lines grow rarer with time, so that days of work leave a few hundred."""

    def __init__(self, stage: str, total: int, what: str) -> None:
        self._progress = Progress(stage, 0, total, what)
        self._started = self._said = time.monotonic()
        print(self._progress.line())

    def say(self, done: int) -> None:
        now = time.monotonic()
        if done == self._progress.total or (done and now - self._said > max(1, (now - self._started) / 20)):
            print(replace(self._progress, done=done).after(now - self._started).line())
            self._said = now


def result_line(stage: str, result: dict[str, Any]) -> str:
    line = _RESULT + json.dumps({"version": VERSION, "stage": stage, **result})
    if len(line) > _MOST_RESULT_BYTES:
        raise CorpusmillError(
            f"The result of {stage} takes {len(line):,} bytes, and {_MOST_RESULT_BYTES:,} is the limit"
        )
    return line


def tab_line(tab: dict[str, Any]) -> str:
    """What the Curation tab shows. It is several times the size of a result, and nobody reads it in a log."""
    return TAB + base64.b64encode(zlib.compress(json.dumps(tab).encode())).decode()


def packed_tab(log: str) -> str | None:
    return next((line.removeprefix(TAB) for line in reversed(log.splitlines()) if line.startswith(TAB)), None)


def unpack_tab(packed: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def failure_line(stage: str, error: BaseException) -> str:
    message = str(error) if isinstance(error, CorpusmillError) else f"{type(error).__name__}: {error}"
    outlook = {"retry": not isinstance(error, UserError), "skip": isinstance(error, NoInputError)}
    return result_line(stage, {"error": message[:3000], **outlook})


def parse_result(line: str) -> dict[str, Any] | None:
    """Also finds a result in a line that a logger has wrapped."""
    try:
        result, _ = json.JSONDecoder().raw_decode(line.partition(_RESULT)[2])
    except ValueError:
        return None
    # A cluster of another version can still say that it is one.
    return result if isinstance(result, dict) and (result.get("version") == VERSION or "retry" in result) else None


def last_result(log: str) -> dict[str, Any] | None:
    return next(filter(None, map(parse_result, reversed(log.splitlines()))), None)


def error_of(result: dict[str, Any]) -> CorpusmillError:
    if result["retry"]:
        return ClusterError(f"{result['stage']} failed: {result['error']}")
    return (NoInputError if result.get("skip") else UserError)(result["error"])
