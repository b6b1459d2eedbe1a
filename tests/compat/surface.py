"""Describes the public surface of the corpusmill that is imported, for `breaks.py`."""

import inspect
import json
import tomllib
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path
from runpy import run_path

import typer
from airflow.sdk import DAG

import corpusmill
from corpusmill.airflow import CurationDag, CurationTaskGroup, RayHook
from corpusmill.cli.main import app
from tests.compat.breaks import path
from tests.compat.recipe_surface import accepted, recipe_surface

CHECKOUT = Path(corpusmill.__file__).parents[2]
_PROMISED_BASES = {"Exception", "DAG", "TaskGroup", "BaseOperator", "BaseSensorOperator", "BaseHook", "BaseDagBundle"}
_PATHS = {"input": "s3://raw/{date}", "output": "s3://curated/web"}
_WITH_EVERY_TASK = {
    "dedup": {"incremental": True},
    "classifiers": {"topic": {"model": "/models/topic.bin"}},
    "containers": {"lines": {"image": "lines:1", "command": ["lines"], "signals": ["line_count"]}},
    "cluster": {"kind": "kuberay", "image": "worker:1", "cache": {"fluid": {"mount": ["s3://raw"]}}},
}


def _is_ours(kind):
    return kind.__module__.startswith("corpusmill")


def _arguments(at, functions):
    """Each function hands its `**kwargs` to the next, as a constructor does to that of its base class."""
    found = {}
    for depth, function in enumerate(functions):
        parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
        for position, one in enumerate(parameters):
            if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                found.setdefault("*" if one.kind == one.VAR_POSITIONAL else "**", {})
                continue
            facts = {"has": [] if one.kind == one.POSITIONAL_ONLY else ["keyword"]}
            facts |= {"required": True} if one.default is one.empty else {"default": repr(one.default)}
            facts |= {"position": position} if depth == 0 and one.kind != one.KEYWORD_ONLY else {}
            found.setdefault(one.name, facts)
        if all(one.kind != one.VAR_KEYWORD for one in parameters):
            break
    return ((path(at, name), facts) for name, facts in found.items())


def _class(at, kind):
    yield at, {}
    yield path(at, "bases"), {"has": [one.__name__ for one in kind.__mro__ if one.__name__ in _PROMISED_BASES]}
    if templated := getattr(kind, "template_fields", ()):
        yield path(at, "template_fields"), {"has": sorted(templated)}
    ours = [vars(base)["__init__"] for base in kind.__mro__ if _is_ours(base) and "__init__" in vars(base)]
    yield from _arguments(at, ours)
    # Users call a hook's methods, and only Airflow calls an operator's.
    for name, method in inspect.getmembers(kind, inspect.isfunction) if kind is RayHook else ():
        if _is_ours(method) and not name.startswith("_"):
            yield f"{at}.{name}", {}
            yield from _arguments(f"{at}.{name}", [method])


def _python():
    for module in map(import_module, ("corpusmill", "corpusmill.airflow")):
        for name in module.__all__:
            at, value = path("python", f"{module.__name__}.{name}"), getattr(module, name)
            yield from _class(at, value) if inspect.isclass(value) else [(at, {}), *_arguments(at, [value])]


def _command(at, command):
    yield at, {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        facts = {"required": True} if one.required else {"default": str(one.default)}
        if one in arguments:
            yield path(at, f"argument {arguments.index(one) + 1}"), facts
        else:
            traits = ["flag" if one.is_flag else "value", *(["repetition"] if one.multiple else [])]
            yield from ((path(at, spelling), facts | {"has": traits}) for spelling in one.opts)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(path(at, name), inner)


def _dags():
    with DAG("task_group") as group:
        CurationTaskGroup(recipe=_PATHS)
    bundled = [value for file in sorted(CHECKOUT.glob("dags/*.py")) for value in run_path(str(file)).values()]
    for dag in (CurationDag("every_task", recipe=_PATHS | _WITH_EVERY_TASK), group, *bundled):
        if isinstance(dag, DAG):
            yield path("tasks", dag.dag_id), {"has": sorted(dag.task_ids)}
            yield path("form", dag.dag_id), {}
            for name in dag.params:
                field = dag.params.get_param(name)
                facts = {"has": sorted(accepted(field.schema))}
                if not field.has_value and "null" not in facts["has"]:
                    facts["required"] = True
                elif str(CHECKOUT) not in str(field.value):
                    facts["default"] = field.value
                yield path("form", dag.dag_id, name), facts


def _plugin(plugin):
    from corpusmill_plugin.routes import app

    prefix = plugin.fastapi_apps[0]["url_prefix"]
    yield from ((path("route", prefix + route.path), {"has": sorted(route.methods)}) for route in app.routes)
    for view in plugin.external_views:
        yield path("view", view["url_route"]), {"destination": view["destination"]}


def _provider(info):
    yield path("provider", "connection types"), {"has": [one["connection-type"] for one in info["connection-types"]]}
    for section, settings in info["config"].items():
        for name, option in settings["options"].items():
            yield path("provider", f"[{section}]", name), {"default": option["default"]}


def _package():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    yield path("package", project["name"]), {"has": sorted(project["optional-dependencies"])}
    for group, entries in (project["entry-points"] | {"console_scripts": project["scripts"]}).items():
        for name, target in entries.items():
            loaded = EntryPoint(name, target, group).load()
            yield path("entry point", group, name), {}
            if group == "airflow.plugins":
                yield from _plugin(loaded)
            elif group == "apache_airflow_provider":
                yield from _provider(loaded())


def surface():
    commands = _command(path("command", "corpusmill"), typer.main.get_command(app))
    # Through JSON, as the recorded one came.
    return json.loads(json.dumps(dict([*_python(), *commands, *recipe_surface(), *_dags(), *_package()])))
