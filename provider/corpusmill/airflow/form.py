"""The trigger form of the ad-hoc DAG. No value in it names code, or becomes part of a pod's spec."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.sdk import Param, conf

from corpusmill.errors import UserError
from corpusmill.recipe.bundled import demo_recipe
from corpusmill.recipe.cluster import ClusterSettings, LocalSettings
from corpusmill.recipe.kuberay import KubeRaySettings, RaySettings
from corpusmill.recipe.presets import PRESETS

ADHOC_DAG_ID = "corpusmill_adhoc"
# The only one that Airflow shows unfolded.
_OPEN_SECTION = "Run Parameters"
_MOST_WORKERS = 1000
_REPOSITORY = r"^\w[\w.-]*(/\w[\w.-]*)?$"


def _prefixes() -> list[str]:
    listed = conf.get("corpusmill", "adhoc_prefixes", fallback="").split(",")
    return [prefix.strip().rstrip("/") for prefix in listed if prefix.strip()]


def _path_pattern(prefixes: Sequence[str]) -> str:
    if not prefixes:
        return r"^(/|~|[a-z0-9]+://)"
    # A date's format can spell `..` too.
    starts = "|".join(map(re.escape, prefixes))
    return rf"^(?![\s\S]*(/\.\.(/|$)|\{{date))({starts})(/|$)"


def _tokenizer_pattern(prefixes: Sequence[str]) -> str:
    return f"{_REPOSITORY}|{_path_pattern(prefixes)}" if prefixes else r"\S"


def _data_fields(prefixes: Sequence[str]) -> dict[str, Param]:
    must_be = f"a path in {' or '.join(prefixes)}" if prefixes else "an absolute path, or an s3:// address"
    # Airflow refuses a value by printing the schema, so that has the reason in words too.
    path: dict[str, Any] = {"must_be": must_be, "type": "string", "pattern": _path_pattern(prefixes)}
    # `airflow tasks test` cannot make a run of a DAG whose params lack defaults.
    input, output = str(demo_recipe().parent / "sample" / "1-articles.jsonl"), "~/corpusmill/adhoc"
    if prefixes:
        input, output = f"{prefixes[0]}/input", f"{prefixes[0]}/output"
    return {
        "input": Param(input, f"A file, folder or glob: {must_be}.", title="Input", section=_OPEN_SECTION, **path),
        "output": Param(output, f"The folder to publish in: {must_be}.", title="Output", section=_OPEN_SECTION, **path),
        "text_column": Param(
            None,
            "Detected automatically if it has a common name.",
            type=["null", "string"],
            title="Text column",
            section=_OPEN_SECTION,
        ),
        "limit": Param(
            None,
            "For a trial. It is published like any run, so give it its own output. Leave empty to read all.",
            type=["null", "integer"],
            minimum=1,
            title="Only the first N documents",
            section=_OPEN_SECTION,
        ),
    }


def _recipe_fields(prefixes: Sequence[str]) -> dict[str, Param]:
    return {
        "preset": Param(
            "default", "The rules that drop junk.", type="string", enum=list(PRESETS), title="Preset", section="Recipe"
        ),
        "languages": Param(
            None,
            "Codes such as en, one per line. Leave empty for the preset's choice.",
            type=["null", "array"],
            items={
                "must_be": "a code such as en",
                "type": "string",
                "pattern": r"^\s*((__label__)?[A-Za-z]{2,3}([-_][A-Za-z]{2,4})?)?\s*$",
            },
            title="Languages to keep",
            section="Recipe",
        ),
        "dedup_threshold": Param(
            0.8,
            "The Jaccard similarity, from 0.5 to 1, at which a document is a near duplicate.",
            type="number",
            minimum=0.5,
            maximum=1,
            title="Dedup threshold",
            section="Recipe",
        ),
        "pii_action": Param(
            "redact",
            "Replace each match, drop the document, or only count the matches.",
            type="string",
            enum=["redact", "drop", "annotate"],
            title="Personal data",
            section="Recipe",
        ),
        "tokenizer": Param(
            "openai-community/gpt2",
            "A Hugging Face repository, or the absolute path of a tokenizer.json.",
            type="string",
            pattern=_tokenizer_pattern(prefixes),
            title="Tokenizer",
            section="Recipe",
        ),
    }


def _cluster_fields(cluster: ClusterSettings) -> dict[str, Param]:
    most, of_workers = 0, "This Airflow's cluster has a fixed size, so leave this empty."
    queue: dict[str, Any] = {
        "maxLength": 0,
        "description": "This Airflow's cluster has no choice of queues, so leave this empty.",
    }
    if isinstance(cluster, LocalSettings):
        most = cluster.workers or os.cpu_count() or 1
        of_workers = f"Cores to use, at most {most}. Empty for that many."
    if isinstance(cluster, RaySettings):
        most = cluster.workers[0].max_replicas or _MOST_WORKERS
        of_workers = (
            f"Worker pods, at most {most}. Empty for {cluster.workers[0].replicas or cluster.workers[0].counts[1]}."
        )
        if isinstance(cluster, KubeRaySettings) and cluster.scheduler != "default":
            queue = {
                "pattern": r"^([a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?)?$",
                "description": f"The scheduler's queue. Empty for {cluster.queue or 'default'}.",
            }
    return {
        "workers": Param(
            None, of_workers, type=["null", "integer"], minimum=1, maximum=most, title="Workers", section="Cluster"
        ),
        "queue": Param(None, type=["null", "string"], title="Queue", section="Cluster", **queue),
    }


def fields(cluster: ClusterSettings) -> dict[str, Param]:
    return _data_fields(_prefixes()) | _recipe_fields(_prefixes()) | _cluster_fields(cluster)


def recipe_from(params: Mapping[str, Any]) -> dict[str, Any]:
    # Again, for a run that was triggered before the prefixes changed.
    if prefixes := _prefixes():
        patterns = dict.fromkeys(["input", "output"], _path_pattern(prefixes))
        for name, pattern in (patterns | {"tokenizer": _tokenizer_pattern(prefixes)}).items():
            if not re.search(pattern, params[name]):
                raise UserError(f"The {name} has to be in {' or '.join(prefixes)}")
    languages = " ".join(params["languages"] or ()).split()
    return {
        "input": params["input"],
        "output": params["output"],
        "preset": params["preset"],
        "limit": params["limit"],
        "columns": {"text": params["text_column"] or None},
        "language": {"keep": languages} if languages else True,
        "dedup": {"fuzzy": {"threshold": params["dedup_threshold"]}},
        "pii": {"action": params["pii_action"]},
        "tokenize": {"tokenizer": params["tokenizer"]},
    }


def cluster_from(settings: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with the form's number of workers and its queue."""
    chosen = dict(settings)
    if (count := params.get("workers")) and settings["kind"] == "local":
        chosen["workers"] = count
    elif count and settings["kind"] in ("kuberay", "pool"):
        first, *others = settings["workers"]
        fewest = first["min_replicas"] and min(first["min_replicas"], count)
        bounds = (
            {"min_replicas": None, "max_replicas": None} if first["replicas"] == "auto" else {"min_replicas": fewest}
        )
        chosen["workers"] = [{**first, "replicas": count, **bounds}, *others]
    if queue := (params.get("queue") or "").strip():
        chosen["queue"] = queue
    return chosen
