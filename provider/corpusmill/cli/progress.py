"""Progress by stage, read from the jobs' logs: a live table in a terminal, and a line for each stage elsewhere."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from corpusmill.clusters.waiting import parse_waiting
from corpusmill.engine.protocol import Progress, parse_result
from corpusmill.report.summary import outcome
from corpusmill.runtime.declaration import Stage


@dataclass
class _Row:
    parts: list[str] = field(default_factory=lambda: [""])
    results: list[dict[str, Any]] = field(default_factory=list)
    latest: Progress | None = None
    failed: bool = False
    seconds: float = 0
    spinner: Spinner = field(default_factory=lambda: Spinner("dots"))

    @property
    def done(self) -> bool:
        return len(self.results) >= len(self.parts)

    def activity(self) -> str:
        latest = self.latest
        pieces = f"{latest.done}/{latest.total} {latest.what}" if latest and latest.total else ""
        return ": ".join(filter(None, [self.parts[len(self.results)], pieces]))


class StageProgress:
    def __init__(self, stages: Sequence[Stage], console: Console, *, mapped: bool, may_refuse: bool = False) -> None:
        """With `may_refuse`, the job has yet to check the paths, so a log says nothing until the job does."""
        self._stages = stages if mapped else ()
        self._rows = {stage.name: _Row() for stage in stages}
        self._console = console
        self._starting = Spinner("dots", "Starting Airflow and Ray" if mapped else "Starting")
        self._since: float | None = None
        self._waiting_for = ""
        self._may_refuse = may_refuse
        self._live = Live(get_renderable=self._table, console=console) if console.is_terminal else None

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        elif not self._may_refuse:
            self._console.print(self._starting.text)
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def read_line(self, line: str) -> None:
        if (result := parse_result(line)) and result["stage"] in self._rows:
            self._record(result)
        elif (progress := Progress.parse(line)) and progress.stage in self._rows:
            if self._may_refuse and not (self._since or self._live):
                self._console.print(self._starting.text)
            self._since = self._since or time.monotonic()
            self._rows[progress.stage].latest = progress
            self._rows[progress.stage].failed = False
        elif (reason := parse_waiting(line)) and reason != self._waiting_for:
            self._waiting_for = reason
            self._console.print(f"The cluster is {reason}", style="dim")

    def _record(self, result: dict[str, Any]) -> None:
        name, now = result["stage"], time.monotonic()
        row = self._rows[name]
        row.seconds += now - (self._since or now)
        self._since, row.latest, row.failed = now, None, "error" in result
        if row.failed or row.done:
            return
        row.results.append(result)
        for stage in self._stages:
            if stage.mapped_over == name:
                self._rows[stage.name].parts = [part["label"] for part in result["parts"]]
        if row.done and not self._live:
            self._console.print(f"{name:<12} {row.seconds:4.0f} s  {outcome(row.results)}".rstrip())

    def _table(self) -> Table | Spinner:
        if self._since is None:
            return self._starting
        table = Table.grid(padding=(0, 1))
        for name, row in self._rows.items():
            if row.failed:
                table.add_row(Text("✗", "red"), name)
            elif row.done:
                table.add_row(
                    Text("✓", "green"), name, Text(f"{row.seconds:4.0f} s", "dim"), Text(outcome(row.results))
                )
            elif row.latest or row.results:
                share = row.latest.done / row.latest.total if row.latest and row.latest.total else 0
                bar = ProgressBar(len(row.parts), len(row.results) + share, width=6)
                table.add_row(row.spinner, name, bar, Text(row.activity()))
            else:
                table.add_row("", Text(name, "dim"))
        return table
