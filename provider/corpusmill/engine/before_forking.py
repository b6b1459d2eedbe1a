"""What a job without Ray loads before it forks its workers, so that each of them need not.

Nothing here may start a thread, open a connection or run a user's code.
"""

import gc
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pyarrow as pa

from corpusmill.engine.protocol import Request
from corpusmill.recipe.loading import parse_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.manifests import FOLDER
from corpusmill.stages.graph import stages_of


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _keep_arrow_from_importing_pandas() -> None:
    """If pandas is installed, Arrow imports it for its first array, to see whether the values are of pandas' types."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)


def _is_sure_to_need_kernels(recipe: Recipe) -> bool:
    """A rerun may find all that they compute, and on an object store it would take a connection to tell."""
    work = recipe.work_location.removeprefix("file://")
    is_first = "://" not in work and not Path(work, FOLDER).exists()
    return is_first and any(own.language or own.quality for own in recipe.by_source().values())


def _load_for(recipe: Recipe) -> None:
    # A user's function may hand pandas' types to Arrow.
    if not any(own.stages for own in recipe.by_source().values()):
        _keep_arrow_from_importing_pandas()
    for module in ("corpusmill.engine.stages", *(stage.module for stage in stages_of(recipe))):
        import_module(module)
    if _is_sure_to_need_kernels(recipe):
        import_module("corpusmill.text.kernel_cache").start_runtime()


def load_what_workers_share(argument: str) -> None:
    # The job meets any fault again, and reports it.
    with suppress(Exception):
        if (request := Request.parse(argument)).stages:
            _load_for(parse_recipe(request.recipe))
    gc.freeze()  # Or a fork's collector would write to every page of these, and so copy it.
