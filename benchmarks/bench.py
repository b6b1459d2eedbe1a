"""One run of the benchmarks: its scratch folder, and the two ways to run something in it."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks import inputs
from benchmarks.installs import models, python_for
from benchmarks.isolation import Usage, run_isolated

ON_RAY = {"cluster": {"always_ray": True}}
RUNS = 3
"""Of which a figure is the median."""
PROGRAM = Path(sys.executable).with_name("corpusmill")


@dataclass(frozen=True)
class Trial:
    usage: Usage
    """Of all processes, from start to end."""
    cpu_seconds: float
    """Of the work alone."""
    answer: Any


@dataclass(frozen=True)
class Run:
    usage: Usage
    output: Path

    @property
    def dataset(self) -> Path:
        return Path(self.output, json.loads((self.output / "latest.json").read_text())["dataset"])

    @property
    def report(self) -> Any:
        return json.loads((self.dataset / "report.json").read_text())


class Bench:
    def __init__(self, folder: Path, share: float) -> None:
        self._folder = folder
        self._numbers = count()
        self.share = share
        """Of each input's usual size."""

    def scratch(self, name: str) -> Path:
        folder = self._folder / f"{next(self._numbers):03}-{name}"
        folder.mkdir()
        return folder

    def input(self, name: str, tables: Iterable[pa.Table]) -> Path:
        return inputs.write(self.scratch(name) / "input", tables)

    def sample(self, name: str, documents: pa.Table) -> Path:
        return self.input(name, inputs.in_files(documents.slice(0, int(len(documents) * self.share))))

    def trial(self, contender: str, task: str, *folders: Path) -> Trial:
        """All folders but the last are for warming up."""
        scratch = self.scratch(f"{contender}-{task}")
        command: list[str | Path] = [python_for(contender), "-m", f"benchmarks.contenders.{contender}", task, scratch]
        environment = {
            "BENCHMARK_MODELS": str(models()),
            "HF_HUB_OFFLINE": "1",
            "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
            # Idle threads spin, which would count against a tool.
            **dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS"], "1"),
        }
        usage = run_isolated([*command, *folders], scratch / "log", environment)
        return Trial(usage, **json.loads((scratch / "result.json").read_text()))

    def run(
        self,
        recipe: dict[str, Any],
        *flags: str,
        inside: Sequence[str] = (),
        memory_cap: float = float("inf"),
        program: Path = PROGRAM,
    ) -> Run:
        """The real command. `inside` is a command that it is handed to."""
        scratch = self.scratch("run")
        settings = {"output": scratch / "out", "tokenize": {"tokenizer": models() / "tokenizer.json"}, **recipe}
        (scratch / "recipe.yaml").write_text(json.dumps(settings, default=str))
        command: list[str | Path] = [program, "run", scratch / "recipe.yaml"]
        run = Run(run_isolated([*inside, *command, *flags], scratch / "log", {}, memory_cap), Path(settings["output"]))
        peak = max(run.usage.peak_bytes, *(stage["peak_memory_bytes"] for stage in run.report["stages"]))
        if peak > memory_cap:
            raise RuntimeError(f"A worker took {peak:,} bytes, and the cap is {memory_cap:,.0f}")
        return Run(replace(run.usage, peak_bytes=peak), run.output)
