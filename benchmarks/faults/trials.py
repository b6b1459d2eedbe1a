"""The trials, inside `isolation`: FOLDER RECIPE LONGEST_OUTAGE SEED... A seed fixes a fault, its moment and length."""

import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from benchmarks.faults.injection import KINDS, Faults
from benchmarks.s3_server import BUCKET, s3_server
from benchmarks.two_nodes import CLUSTER, TwoNodes
from corpusmill.engine.direct import run_direct
from corpusmill.engine.protocol import Progress, Request
from corpusmill.engine.stages import run_stages
from corpusmill.engine.workers import RayWorkers
from corpusmill.errors import CorpusmillError
from corpusmill.recipe.loading import load_recipe
from corpusmill.runtime import row_cache
from corpusmill.stages.graph import stages_of
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder, concurrently

# The longest outlasts a piece's tries on a full disk.
_OUTAGE_SECONDS = (1, 3, 8, 30)
_STORAGE_OF_OUTAGE = {"disk": "disk", "read_only": "disk", "s3": "s3"}
Starts = dict[str, float]
"""When each stage of a run began."""


@dataclass(frozen=True)
class Outcome:
    seed: int
    fault: str
    storage: str
    stage: str
    error: str | None
    """Of the run that met the fault; None if it went on to the end."""
    retries: int
    finished_pieces: int
    """By a run that failed, and so was run again."""
    redone_pieces: int
    """Computed by the rerun, although they were finished."""
    is_same: bool
    saw_half_a_set: bool


def _content(output: Folder) -> dict[str, str]:
    dataset = Folder(f"{output.location}/{catalogue.latest(output)}")
    names = [name for name in dataset.names("") if not name.startswith("report.")]
    return dict(
        zip(names, concurrently(lambda name: hashlib.sha256(dataset.read(name)).hexdigest(), names), strict=True)
    )


def _events(output: Folder) -> dict[str, list[dict[str, Any]]]:
    return {name: list(map(json.loads, output.read(name).splitlines())) for name in output.names("events")}


def _markers(output: Folder) -> set[str]:
    found = (re.fullmatch(r"work/(\w+/\w+)\.json", name) for name in output.names("work"))
    return {one[1] for one in found if one and not one[1].startswith(row_cache.FOLDERS)}


class Trials:
    def __init__(self, settings: dict[str, Any], faults: Faults, disk: Path, longest_outage: int) -> None:
        self._outages = [seconds for seconds in _OUTAGE_SECONDS if seconds <= longest_outage]
        self._settings, self._faults, self._disk = settings, faults, disk
        self._outputs = count()
        self._clean, of_a_job = self._clean_run(self._run_job, "disk")
        self._stage_seconds = {"job": of_a_job}
        # The first of these starts the workers, so its times are replaced.
        for storage in ("disk", "s3", "disk"):
            content, self._stage_seconds[storage] = self._clean_run(self._run_as_its_driver, storage)
            if content != self._clean:
                raise RuntimeError("Two runs without a fault differ")

    def _clean_run(
        self, run: Callable[[Folder, Starts], None], storage: str
    ) -> tuple[dict[str, str], dict[str, float]]:
        """What it published, and the seconds of each stage."""
        run(output := self._new_output(storage), starts := Starts())
        times = pairwise([*starts.values(), time.monotonic()])
        return _content(output), {stage: end - start for stage, (start, end) in zip(starts, times, strict=True)}

    def _new_output(self, storage: str) -> Folder:
        shutil.rmtree(self._disk / "out", ignore_errors=True)
        return Folder((f"{self._disk}/out" if storage == "disk" else f"s3://{BUCKET}") + f"/{next(self._outputs)}")

    def _recipe(self, output: Folder) -> dict[str, Any]:
        return {**self._settings, "output": output.location, "cluster": CLUSTER}

    def _run_command(self, output: Folder, starts: Starts) -> None:
        """The command prints a line as each stage ends, and the next one then starts."""
        (recipe := self._disk.with_name("recipe.yaml")).write_text(json.dumps(self._recipe(output)))
        command = [str(Path(sys.executable).with_name("corpusmill")), "run", "--direct", str(recipe)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
            assert child.stderr
            stages, lines = iter(self._stage_seconds["job"]), []
            for line in child.stderr:
                lines.append(line)
                if stage := next(stages, None):
                    starts[stage] = time.monotonic()
        if any("Traceback" in line for line in lines):
            raise RuntimeError("".join(lines))
        if child.returncode:
            raise CorpusmillError(f"Exit code {child.returncode}")

    def _run_as_its_driver(self, output: Folder, starts: Starts) -> None:
        """This process keeps its Ray workers from run to run. A job starts new ones, which is most of its cost."""
        recipe = load_recipe(self._recipe(output))
        request = Request([stage.name for stage in stages_of(recipe)], uuid.uuid4().hex, recipe.to_dict())
        results = run_stages(request, RayWorkers)
        for stage in request.stages:
            starts[stage] = time.monotonic()
            next(results)

    def _run_job(self, output: Folder, starts: Starts) -> None:
        def note(line: str) -> None:
            if progress := Progress.parse(line):
                starts.setdefault(progress.stage, time.monotonic())

        run_direct(load_recipe(self._recipe(output)), note)

    def _sees_half_a_set(self, output: Folder, starts: Starts, ended: threading.Event) -> bool:
        """Looks at the set as soon as `latest.json` names it."""
        while True:
            is_last_look = ended.wait(0.05 if "publish" in starts else 1)
            with suppress(OSError):
                if name := catalogue.latest(output):
                    return set(Folder(f"{output.location}/{name}").names("")) != {
                        *self._clean,
                        "report.json",
                        "report.html",
                    }
            if is_last_look:
                return True

    def _attempt(self, seed: int, chance: random.Random, pool: ThreadPoolExecutor) -> Outcome | None:
        """None if the fault came too late, or met nothing."""
        fault = KINDS[seed % len(KINDS)]
        storage = _STORAGE_OF_OUTAGE.get(fault) or chance.choice(["disk", "s3"])
        stage, seconds = chance.choice(
            list(self._stage_seconds["job" if fault in ("driver", "sigterm") else storage].items())
        )
        run = {"driver": self._run_job, "sigterm": self._run_command}.get(fault, self._run_as_its_driver)
        output, starts, ended = self._new_output(storage), Starts(), threading.Event()
        watch = pool.submit(self._sees_half_a_set, output, starts, ended)
        first = pool.submit(run, output, starts)
        try:
            while stage not in starts and not first.done():
                time.sleep(0.01)
            time.sleep(chance.uniform(0, seconds))
            if first.done() or catalogue.latest(output):
                first.result()
                return None
            stage = list(starts)[-1]
            with getattr(self._faults, fault)(chance) as has_struck:
                wait([first], chance.choice(self._outages) if fault in _STORAGE_OF_OUTAGE else 1)
            error = first.exception()
            if error and not isinstance(error, CorpusmillError):
                raise error
            if not has_struck:
                return None
            if error is None and not catalogue.latest(output):
                raise RuntimeError(f"Trial {seed} ended well and published nothing")
            finished, before = _markers(output) if error else set(), _events(output)
            if error:
                self._run_as_its_driver(output, starts)
        finally:
            ended.set()
        again = [event for name, events in _events(output).items() if name not in before for event in events]
        return Outcome(
            *(seed, fault, storage, stage),
            error=str(error) if error else None,
            retries=sum(event["event"] == "piece_retried" for events in before.values() for event in events),
            finished_pieces=len(finished),
            redone_pieces=sum(event["event"] == "piece_done" and event["piece"] in finished for event in again),
            is_same=_content(output) == self._clean,
            saw_half_a_set=watch.result(),
        )

    def trial(self, seed: int) -> Outcome:
        chance = random.Random(seed)
        with ThreadPoolExecutor(2) as pool:
            return next(filter(None, (self._attempt(seed, chance, pool) for _ in range(20))))


def main(scratch: str, settings: str, longest_outage: str, *seeds: str) -> None:
    folders = [Path(scratch, name) for name in ("s3", "ray", "disk")]
    for folder in folders:
        folder.mkdir()
    with s3_server(folders[0]) as server, Path(scratch, "outcomes.jsonl").open("w", buffering=1) as outcomes:
        os.environ.update(server.variables())
        os.environ.update((nodes := TwoNodes(folders[1])).drivers_environment)
        trials = Trials(json.loads(settings), Faults(nodes, server, folders[2]), folders[2], int(longest_outage))
        for seed in seeds:
            outcomes.write(json.dumps(asdict(trials.trial(int(seed)))) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
