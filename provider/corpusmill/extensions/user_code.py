"""Finding a stage's function, the checksum of its source, and the types of its settings."""

import ast
import filecmp
import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import xxhash
from pydantic import PydanticUserError, ValidationError, create_model

from corpusmill.errors import UserError
from corpusmill.extensions.interface import StageFunction
from corpusmill.recipe.section import Section, explain, unknown
from corpusmill.runtime.pieces import fingerprint

ENTRY_POINTS = "corpusmill.stages"


class NotInstalledError(UserError):
    """A stage's code is not on this machine, which says nothing about a cluster's."""


def target_of(use: str) -> str:
    if ":" in use:
        return use
    installed = {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINTS)}
    if use not in installed:
        missing = unknown("stage", use, installed) if installed else f"no installed package has a stage named {use!r}"
        raise NotInstalledError(f"stages: {missing} (a function without an entry point is named as MODULE:FUNCTION)")
    return installed[use]


def place_of(error: BaseException, module: str) -> str:
    """The deepest line in the stage's own package, or else the deepest of all."""
    frames = list(traceback.walk_tb(error.__traceback__))
    top = module.partition(".")[0]
    own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__", "").partition(".")[0] == top]
    frame, line = (own or frames)[-1]
    return f"{frame.f_code.co_filename}:{line}"


def _refuse_a_namesake(top_module: str, folder: Path) -> None:
    """A process has one module of each name."""
    imported = getattr(sys.modules[top_module], "__file__", None)
    for meant in (folder / f"{top_module}.py", folder / top_module / "__init__.py"):
        if meant.is_file() and not (imported and filecmp.cmp(meant, imported, shallow=False)):
            raise UserError(f"{meant} cannot be imported, because {imported or 'Python'} has its name. Rename it.")


@cache
def load(target: str, folder: str | None) -> StageFunction:
    if folder and folder not in sys.path:
        sys.path.append(folder)  # Last, so that a file beside the recipe cannot hide a library.
    module, _, name = target.partition(":")
    try:
        imported = resolve_name(f"{module}:")
    except ModuleNotFoundError as error:
        where = f"installed where Ray runs, or lie in {folder}" if folder else "installed where Ray runs"
        raise NotInstalledError(f"The stage {target} cannot be imported: {error}. It has to be {where}.") from None
    except (Exception, SystemExit) as error:
        at = "" if isinstance(error, SyntaxError) else f" at {place_of(error, module)}"
        raise UserError(f"Importing the stage {target} raised {type(error).__name__}{at}: {error}") from None
    if folder:
        _refuse_a_namesake(module.partition(".")[0], Path(folder))
    stages = {key: value for key, value in vars(imported).items() if isinstance(value, StageFunction)}
    if name in stages:
        return stages[name]
    if hasattr(imported, name):
        raise UserError(f"{target} is no stage. Decorate it with @corpusmill.stage(...).")
    missing = unknown("stage", name, stages) if stages else f"it has no stage {name!r}"
    raise UserError(f"In {getattr(imported, '__file__', None) or module}, {missing}")


def _files_of(top_module: str) -> list[Path]:
    spec = find_spec(top_module)
    if spec and spec.submodule_search_locations:
        # A name with a dot in front is an editor's, and no module's.
        return [file for folder in spec.submodule_search_locations for file in Path(folder).rglob("[!.]*.py")]
    return [Path(spec.origin)] if spec and spec.origin and spec.has_location else []


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:
        return  # Then nothing imports it either.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


@cache
def code_of(target: str, folder: str | None) -> str:
    """Covers the function's whole package, and the modules beside the recipe that those beside the recipe import."""
    found = load(target, folder)
    if found.version is not None:
        return found.version
    modules = {name.partition(".")[0] for name in (target.partition(":")[0], found.function.__module__)}
    beside = {path.stem for path in Path(folder).glob("*")} if folder else set()
    files, pending = set(), list(modules)
    while pending:
        own = _files_of(name := pending.pop())
        files.update(own)
        for file in (file for file in own if name in beside and file.suffix == ".py"):
            new = set(_imports(file)) & beside - modules
            modules |= new
            pending += new
    return fingerprint(sorted((file.name, xxhash.xxh3_128_hexdigest(file.read_bytes())) for file in files))


@cache
def _settings_model(found: StageFunction) -> type[Section]:
    fields: dict[str, Any] = {}
    batch, *parameters = inspect.signature(found.function).parameters.values()
    for parameter in parameters:
        kind, default = parameter.annotation, ... if parameter.default is parameter.empty else parameter.default
        if kind is parameter.empty:
            kind = type(default)
        if kind in (type(...), type(None)) or parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            raise TypeError(f"after {batch.name}, each parameter needs a name and a type, and {parameter} has not")
        fields[parameter.name] = (kind, default)
    return create_model("Settings", __base__=Section, __module__=found.function.__module__, **fields)


def checked_settings(name: str, found: StageFunction, given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        model = _settings_model(found)
        if given and not model.model_fields:
            raise UserError(f"The stage {name} takes no settings, and was given {', '.join(given)}")
        return dict(model.model_validate(given))
    except ValidationError as error:
        raise UserError(f"The settings of the stage {name} are not valid:\n{explain(error)}") from None
    except (TypeError, ValueError, PydanticUserError) as error:
        raise UserError(f"Cannot use the parameters of the stage {name}: {str(error).splitlines()[0]}") from None
