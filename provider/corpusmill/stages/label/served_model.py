"""The model of `serve: true`: fetched by `plan`, and loaded by each replica."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.extensions.hub_models import file_of, model_files, onnx_files
from corpusmill.extensions.transformers import about
from corpusmill.recipe.llm import LlmClassifier, llms
from corpusmill.recipe.models import Recipe
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.label_choice import LabelChooser

_CONTENT = "\ufdd0"


@dataclass(frozen=True)
class ServedModel:
    weights: str
    tokenizer: str
    before: str
    after: str
    """What its chat template puts around a question."""
    end_token: str
    most_tokens: int
    labels: Sequence[str]

    def load(self, work_location: str, on_gpu: bool) -> "LabelChooser":
        from corpusmill.text.label_choice import LabelChooser

        definition = models.read_kept(WorkFolder(work_location), self.tokenizer).decode("utf-8-sig")
        weights = Path(models.on_disk(work_location, self.weights))
        return LabelChooser(weights, definition, (self.before, self.after, self.end_token), self.labels, on_gpu)


def _around_a_question(model: str) -> tuple[str, str, str]:
    """And the token that ends an answer."""
    from corpusmill.text.chat_tokens import ChatTemplateError, compiled, special_tokens_of

    config = json.loads(models.read(location)) if (location := file_of(model, "tokenizer_config.json")) else {}
    if not (template := config.get("chat_template")) and (location := file_of(model, "chat_template.jinja")):
        template = models.read(location).decode("utf-8-sig")
    if not isinstance(template, str):
        raise UserError(f"{model} has no chat template, so it is no model that follows instructions")
    tokens = special_tokens_of(config)
    try:
        text = compiled(template).render(
            messages=[{"role": "user", "content": _CONTENT}],
            add_generation_prompt=True,
            enable_thinking=False,
            **tokens,
        )
    except ChatTemplateError as error:
        raise UserError(f"The chat template of {model} cannot be used: {error}") from None
    before, _, after = text.partition(_CONTENT)
    return before, after, tokens.get("eos_token") or ""


def _pinned(settings: LlmClassifier, work: WorkFolder) -> ServedModel:
    if not all(map(find_spec, ("onnxruntime", "fastapi", "grpc_reflection"))):
        raise UserError("serve needs airflow-provider-corpusmill[serve,onnx] where Ray runs")
    if settings.model.lower().endswith(".gguf"):
        raise UserError(
            "serve takes a Hugging Face repository or folder. Run a GGUF file in llama.cpp, and give endpoint"
        )
    model_files(settings.model)  # A wrong name is told before a missing template, and that before a long export.
    around, files = _around_a_question(settings.model), onnx_files(settings.model, "text-generation")
    most_tokens = json.loads(models.read(files["config"])).get("max_position_embeddings", 2048)
    kept = models.keep(work, files["model"]), models.keep(work, files["tokenizer"])
    return ServedModel(*kept, *around, most_tokens, settings.labels)


def pin(recipe: Recipe, work: WorkFolder) -> dict[str, Any]:
    pinned: dict[str, Any] = {}
    for name, settings in llms(recipe).items():
        with about(f"classifiers.{name}"):
            pinned |= {name: asdict(_pinned(settings, work))} if settings.serve else {}
    return pinned
