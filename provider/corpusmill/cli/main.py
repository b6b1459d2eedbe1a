"""The `corpusmill` command."""

import atexit
import gc
import json
import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from rich.filesize import decimal

from corpusmill.airflow.pod_stages import stages_in_airflow
from corpusmill.cli.embedded import run_through_airflow
from corpusmill.cli.funnel import print_funnel
from corpusmill.cli.init import write_recipe
from corpusmill.cli.progress import StageProgress
from corpusmill.cli.terminal import Terminal
from corpusmill.clusters.names import stable_name
from corpusmill.engine.direct import run_direct, with_workers
from corpusmill.engine.without_ray import may_do_without_ray
from corpusmill.errors import CorpusmillError, NoInputError, StorageError, UserError
from corpusmill.recipe.bundled import DEMOS, demo_recipe
from corpusmill.recipe.cluster import Storage
from corpusmill.recipe.cluster_kinds import with_data
from corpusmill.recipe.dates import is_dated, on_date, parse_date
from corpusmill.recipe.kuberay import KubeRaySettings
from corpusmill.recipe.loading import load_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.presets import PRESETS
from corpusmill.recipe.schema import schema_text
from corpusmill.stages.graph import stages_of

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
out = Terminal()
err = Terminal(stderr=True)
_YAML = (".yaml", ".yml")
_QUOTE_GLOBS = "If the shell expanded a glob, quote it: --input 'data/*.jsonl'"


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        out.print(version("airflow-provider-corpusmill"))
        raise typer.Exit


@app.callback()
def _corpusmill(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Prepare training data for language models."""


def _from_here(location: str) -> str:
    if not location.strip() or "://" in location or location.startswith("~"):
        return location
    return str(Path(location).absolute())


def _load(recipe: Path | None, overrides: dict[str, Any]) -> Recipe:
    if recipe and str(recipe) in DEMOS and not recipe.is_file():
        recipe = demo_recipe(str(recipe))
    return load_recipe(recipe or {}, overrides)


def _can_check_paths(recipe: Recipe) -> bool:
    """Only a local cluster is sure to see the files that this process sees, and a date's input may be missing."""
    return recipe.cluster.kind == "local" and recipe.cluster.storage == Storage() and not is_dated(recipe)


def _check_stages(recipe: Recipe) -> str | None:
    """Returns why they could not be checked, if their code may be installed on the cluster alone."""
    if not any(own.stages for own in recipe.by_source().values()):
        return None
    from corpusmill.extensions.user_code import NotInstalledError
    from corpusmill.extensions.user_stages import check_stages

    try:
        check_stages(recipe)
    except NotInstalledError as error:
        if recipe.cluster.kind == "local":
            raise
        return str(error)
    return None


@app.command(context_settings={"allow_extra_args": True})
def init(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(help="The file to write. It must not exist.")] = Path("recipe.yaml"),
    input: Annotated[
        list[str] | None, typer.Option(help="A file, folder or quoted glob. Repeatable. The default is data.")
    ] = None,
    output: Annotated[str, typer.Option(help="The folder to publish in.")] = "out",
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = "default",
) -> None:
    """Write a commented recipe to start from, and the schema that gives editors completion."""
    if context.args or recipe.suffix.lower() not in _YAML:
        raise UserError(f"Expected one name that ends in .yaml, for the recipe. {_QUOTE_GLOBS}")
    write_recipe(recipe, input or ["data"], output, preset)
    out.print(f"Wrote {recipe}. Edit it, and then: corpusmill run {shlex.quote(str(recipe))}")


@app.command(context_settings={"allow_extra_args": True})
def run(
    context: typer.Context,
    recipe: Annotated[
        Path | None, typer.Argument(help="A YAML recipe, or 'demo' or 'mix_demo' for a bundled one.")
    ] = None,
    input: Annotated[
        list[str] | None, typer.Option(help="A file, folder or quoted glob, in place of the recipe's. Repeatable.")
    ] = None,
    output: Annotated[str | None, typer.Option(help="The folder to publish in, in place of the recipe's.")] = None,
    direct: Annotated[bool, typer.Option("--direct", help="Run the same stages without Airflow.")] = False,
    workers: Annotated[int | None, typer.Option(help="Cores for a local cluster. The default is all.")] = None,
    date: Annotated[
        str | None, typer.Option(help="The run's date or time, such as 2026-12-25. The default is now.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="Take only the first N documents, for a trial in its own output.")
    ] = None,
) -> None:
    """Curate a corpus by running its DAG in an embedded Airflow."""
    if context.args or (input and recipe and recipe.suffix and recipe.suffix.lower() not in _YAML):
        raise UserError(f"Got more paths than expected. {_QUOTE_GLOBS}")
    if recipe is None and not (input and output):
        raise UserError("Give a recipe, or both --input and --output.")
    overrides: dict[str, Any] = {"input": list(map(_from_here, input))} if input else {}
    if output is not None:
        overrides["output"] = _from_here(output)
    if limit is not None:
        overrides["limit"] = limit
    loaded = with_workers(_load(recipe, overrides), workers)
    moment = parse_date(loaded, date)
    _check_stages(loaded)
    # A job without Ray starts at once, and imports the readers anyway.
    job_checks = _can_check_paths(loaded) and direct and may_do_without_ray(loaded)
    if _can_check_paths(loaded) and not job_checks:
        from corpusmill.stages.plan.early_checks import check_paths

        check_paths(loaded)
    try:
        stages = stages_of(loaded) if direct else stages_in_airflow(loaded, loaded.cluster)
        with StageProgress(stages, err, mapped=not direct, may_refuse=job_checks) as progress:
            if direct:
                summary = run_direct(loaded, progress.read_line, moment, job_checks)
            else:
                summary = run_through_airflow(loaded, progress.read_line, moment)
    except NoInputError as error:
        out.print(f"Skipped. {error}", style="yellow")
    except KeyboardInterrupt:
        err.print("Stopped. Run the same command again to resume.", style="yellow")
        raise typer.Exit(130) from None
    else:
        print_funnel(out, summary)


@app.command()
def clean(
    output: Annotated[str, typer.Argument(help="The folder that runs publish in.")],
    work: Annotated[str | None, typer.Option(help="A work folder, in place of those that the reports name.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also delete published data sets' work files.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Delete even if a run may still be active.")] = False,
) -> None:
    """Delete the work files that no published data set needs, and data sets that were never finished."""
    from corpusmill.engine.cleaning import clean

    located = load_recipe({"input": output, "output": output, "work": work})
    try:
        freed = clean(located.output, located.work, everything=everything, dry_run=dry_run, force=force)
    except OSError as error:
        raise StorageError(str(error)) from None
    for folder in freed:
        verb = "Would delete" if dry_run else "Deleted"
        out.print(f"{verb} {folder.files:,} files, {decimal(folder.size)}, in {folder.location}")
    if not freed:
        out.print("Nothing to delete.")


@app.command()
def forget(
    output: Annotated[str, typer.Argument(help="The folder that runs publish in.")],
    ids: Annotated[Path | None, typer.Option(help="A file with a document's id on each line.")] = None,
    urls: Annotated[Path | None, typer.Option(help="A file with a document's URL on each line.")] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also delete the older sets and work files that hold them.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Purge even if a run may still be active.")] = False,
) -> None:
    """Publish a data set without some documents, and keep them and their copies out of every later run."""
    from corpusmill.cli.forget import forget_listed

    try:
        forget_listed(out, load_recipe({"input": output, "output": output}).output, ids, urls, purge=purge, force=force)
    except OSError as error:
        raise StorageError(str(error)) from None


@app.command()
def explain(
    output: Annotated[str, typer.Argument(help="The folder that runs publish in, or one data set in it.")],
    id: Annotated[str, typer.Argument(help="A document's id, or any record's FILE:POSITION.")],
) -> None:
    """Say where a document came from, and the rule or twin that removed it."""
    from corpusmill.cli.explain import explain

    try:
        explain(out, load_recipe({"input": output, "output": output}).output, id)
    except OSError as error:
        raise StorageError(str(error)) from None


@app.command()
def distil(
    output: Annotated[str, typer.Argument(help="The folder that runs publish in, or one data set in it.")],
    name: Annotated[str, typer.Argument(help="The classifier whose labels to learn.")],
    to: Annotated[str, typer.Option(help="The file to write the model to.")],
) -> None:
    """Train a fastText model on a classifier's labels, and say how well it agrees with them."""
    from corpusmill.cli.distil import distil_and_tell

    located = load_recipe({"input": to, "output": output})
    try:
        distil_and_tell(out, located.output, name, located.input[0])
    except OSError as error:
        raise StorageError(str(error)) from None


@app.command()
def verify(
    output: Annotated[str, typer.Argument(help="The folder that runs publish in, or one data set in it.")],
) -> None:
    """Check each file of a data set against its size and checksum. Exits with 1 if any is damaged."""
    from corpusmill.cli.verify import verify

    try:
        is_well = verify(out, load_recipe({"input": output, "output": output}).output)
    except OSError as error:
        raise StorageError(str(error)) from None
    raise typer.Exit(0 if is_well else 1)


@app.command()
def validate(recipe: Annotated[Path, typer.Argument(help="A YAML recipe.")]) -> None:
    """Check a recipe. This needs no cluster, and reads no input."""
    loaded = _load(recipe, {})
    unchecked = _check_stages(loaded)
    out.print(f"{recipe} is valid.")
    for name, own in loaded.by_source().items():
        out.print(f"  input    {name and name + ': '}{', '.join(own.input)}")
    out.print(f"  output   {loaded.output}")
    out.print(f"  stages   {', '.join(stage.name for stage in stages_of(loaded))}")
    out.print(f"  cluster  {loaded.cluster.kind}")
    if unchecked:
        out.print(f"Your stages will be checked by `plan` on the cluster. On this host: {unchecked}", style="yellow")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a recipe."""
    sys.stdout.write(schema_text())


@app.command()
def manifests(recipe: Annotated[Path, typer.Argument(help="A YAML recipe with a kuberay cluster.")]) -> None:
    """Print a recipe's Kubernetes objects as YAML. This needs no cluster."""
    from corpusmill.clusters.kubernetes.manifests import manifests as kubernetes_objects

    loaded = _load(recipe, {})
    settings = with_data(loaded.cluster, on_date(loaded, None)[0].inputs)
    if settings.kind == "pool":
        raise UserError(f"{recipe} is for a pool, so its objects depend on the cluster that a run is placed on.")
    if not isinstance(settings, KubeRaySettings):
        raise UserError(f"{recipe} has no Kubernetes objects: its cluster is {settings.kind}, not kuberay.")
    # Through JSON, because YAML would write a shared part as an alias.
    objects = json.loads(json.dumps(kubernetes_objects(stable_name(recipe.stem), settings)))
    yaml.safe_dump_all(objects, sys.stdout, sort_keys=False)


@app.command()
def ui(
    recipes: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder of recipes. The default is the demo.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8080,
    home: Annotated[Path, typer.Option(help="Where Airflow keeps its runs and logs.")] = Path("~/corpusmill/airflow"),
) -> None:
    """Serve Airflow's web UI on this machine, with the DAGs ready, until Ctrl-C."""
    from corpusmill.cli.ui import serve

    serve(out, home.expanduser().absolute(), recipes and recipes.absolute(), port)


def main() -> None:
    atexit.register(gc.freeze)  # Or Python would walk every imported object before it ends.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)  # Clean up as after Ctrl-C.
    try:
        app()
    except CorpusmillError as error:
        err.print(f"Error: {error}", style="red")
        sys.exit(2 if isinstance(error, UserError) else 1)
