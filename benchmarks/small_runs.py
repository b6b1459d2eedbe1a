"""What someone who tunes a recipe waits for, beside release 0.1.0."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import PROGRAM, RUNS, Bench
from benchmarks.inputs import corpus, recombined
from benchmarks.installs import released_command
from benchmarks.isolation import Usage
from benchmarks.tables import table
from corpusmill.recipe.bundled import demo_recipe
from corpusmill.recipe.loading import load_recipe


def _row(work: str, run: Callable[[Path, int], Usage]) -> list[object]:
    """The two take turns, so that a change in the machine's load meets both."""
    turns = [(run(PROGRAM, number), run(released_command(), number)) for number in range(RUNS)]
    ours, released = (
        (median(one.seconds for one in own), median(one.cpu_seconds for one in own)) for own in zip(*turns, strict=True)
    )
    return [work, *ours, *released, ours[1] / released[1]]


def small_runs(bench: Bench) -> Iterator[str]:
    demo = load_recipe(demo_recipe(), {"output": "unused"})
    sample = {"input": demo.input, "max_error_rate": demo.max_error_rate}
    folder = bench.input("distinct", recombined(corpus(), 100e6 * bench.share))
    recipes = {
        program: {"input": folder, "output": bench.scratch("tuned")} for program in (PROGRAM, released_command())
    }
    for program, recipe in recipes.items():
        bench.run(recipe, "--direct", program=program)

    def with_a_new_threshold(program: Path, number: int) -> Usage:
        bound = {"filter": {"word_count": {"min": 60 + 10 * number}}}
        return bench.run(recipes[program] | bound, "--direct", program=program).usage

    rows = [
        _row("40 documents, direct", lambda program, _: bench.run(sample, "--direct", program=program).usage),
        _row("40 documents, through Airflow", lambda program, _: bench.run(sample, program=program).usage),
        _row(f"A changed threshold on {100 * bench.share:g} MB, direct", with_a_new_threshold),
    ]
    header = "work", "seconds", "CPU-seconds", "0.1.0, seconds", "0.1.0, CPU-seconds", "share of its CPU"
    yield table("Small runs", header, rows)
