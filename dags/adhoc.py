"""The Airflow DAG for a corpus that has no recipe file: its settings come from the trigger form."""

from collections.abc import Mapping
from typing import Any

from airflow.sdk import Param

from corpusmill.airflow import CurationDag
from corpusmill.airflow.recipe_folder import ADHOC_DAG_ID
from corpusmill.airflow.run_cluster import adhoc_cluster
from corpusmill.recipe.bundled import demo_recipe
from corpusmill.recipe.presets import PRESETS

_ABSOLUTE = r"^(/|~|[a-z0-9]+://)"


def recipe_from(params: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "input": params["input"],
        "output": params["output"],
        "preset": params["preset"],
        "columns": {"text": params["text_column"] or None},
        "language": {"keep": params["languages"]} if params["languages"] else True,
        "dedup": {"fuzzy": {"threshold": params["dedup_threshold"]}},
        "pii": {"action": params["pii_action"]},
        "tokenize": {"tokenizer": params["tokenizer"]},
    }


dag = CurationDag(
    ADHOC_DAG_ID,
    recipe=recipe_from,
    cluster=adhoc_cluster(),
    description="Curate a corpus once, with settings from the trigger form",
    params={
        # `airflow tasks test` cannot make a run of a DAG whose params lack defaults.
        "input": Param(
            str(demo_recipe().parent / "sample" / "1-articles.jsonl"),
            type="string",
            pattern=_ABSOLUTE,
            title="Input",
            description="A file, folder or glob, by its absolute path.",
        ),
        "output": Param(
            "~/corpusmill/adhoc",
            type="string",
            pattern=_ABSOLUTE,
            title="Output",
            description="The folder to publish in, by its absolute path.",
        ),
        "text_column": Param(
            None, type=["null", "string"], title="Text column", description="Found by itself in the usual layouts."
        ),
        "preset": Param("default", type="string", enum=list(PRESETS), title="Preset"),
        "languages": Param(
            None,
            type=["null", "array"],
            items={"type": "string"},
            title="Languages to keep",
            description="Codes such as en, one to a line. Empty for the preset's choice.",
        ),
        "dedup_threshold": Param(
            0.8,
            type="number",
            minimum=0.5,
            maximum=1,
            title="Dedup threshold",
            description="The Jaccard similarity from which a document is a near duplicate.",
        ),
        "pii_action": Param("redact", type="string", enum=["redact", "drop", "annotate"], title="Personal data"),
        "tokenizer": Param(
            "openai-community/gpt2",
            type="string",
            minLength=1,
            title="Tokenizer",
            description="A Hugging Face repository, or the absolute path of a tokenizer.json.",
        ),
    },
)
