"""The steps that a recipe adds to ours: Python stages, containers and classifiers."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticSerializationError, to_jsonable_python

from corpusmill.recipe.kuberay import Group
from corpusmill.recipe.kubernetes_values import shaped
from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.locations import Location, locate, locate_unless_named
from corpusmill.recipe.section import Section, Several
from corpusmill.recipe.spellings import also

SIGNAL_NAME = "[a-z][a-z0-9_]{0,62}"
_FASTTEXT_SUFFIXES = (".bin", ".ftz")

T = TypeVar("T")
SignalName = Annotated[str, shaped(SIGNAL_NAME, "a name in lower case, digits and '_'")]
Entries = Annotated[Several[T], BeforeValidator(lambda given: () if given is False else given), also({"const": False})]
Named = Annotated[
    dict[SignalName, T], BeforeValidator(lambda given: {} if given is False else given), also({"const": False})
]


def _folder(given: Any, info: ValidationInfo) -> str | None:
    if given is None and (info.context or {}).get("folder") is None:
        return None
    return locate("." if given is None else str(given), info)


RecipeFolder = Annotated[str | None, BeforeValidator(_folder), Field(validate_default=True)]


class OwnStage(Section):
    use: Annotated[str, shaped(r"[\w.-]+|[\w.]+:\w+", "an entry point's name, or MODULE:FUNCTION")] = Field(
        description="An entry point's name, or `MODULE:FUNCTION`. This string alone is also a valid entry."
    )
    settings: Annotated[dict[str, JsonValue], also({"type": "null"})] = Field(
        {}, description="The function's keyword arguments."
    )
    prefix: SignalName | Literal[""] = Field(
        "", description="Names the stage's columns `PREFIX_NAME`, so that the stage can be used twice."
    )
    folder: RecipeFolder = Field(
        None, description="Where modules and relative paths are found, if not beside the recipe."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_its_name(cls, given: Any) -> Any:
        use = given.get("use") if isinstance(given, dict) else given
        if callable(use) or str(use).startswith("__main__:"):
            raise ValueError(
                "workers import a stage, so put it into a module of its own, and name it as MODULE:FUNCTION"
            )
        return {"use": given} if isinstance(given, str) else given

    @field_validator("settings", mode="before")
    @classmethod
    def _can_travel(cls, given: Any) -> Any:
        try:
            return to_jsonable_python({} if given is None else given)
        except PydanticSerializationError as error:
            raise ValueError(f"the settings are sent to the workers as JSON. {error}") from None


StageOrName = Annotated[OwnStage, also({"type": "string"})]


class Container(Group):
    command: Several[str] = Field(
        min_length=1, description="The program and its arguments. The input and output folders are added."
    )
    signals: Several[SignalName] = Field((), description="The columns of numbers that it writes.")
    labels: Several[SignalName] = Field((), description="The columns of text that it writes.")
    format: Literal["parquet", "jsonl"] = Field("parquet", description="The format of its input and output.")
    version: str = Field("", description="Change it to redo the work, such as after an image's tag is reused.")
    gpu_kind: None = Field(None, description="Not for a container. Give a `node_selector`.")
    folder: RecipeFolder = Field(None, description="Where a plain command runs, if not beside the recipe.")

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not (self.signals or self.labels):
            raise ValueError("needs signals or labels: the columns that the command writes")
        return self


class Classifier(Section):
    model: Location = Field(description="A fastText file, or a Hugging Face repository or folder.")
    kind: Literal["fasttext", "onnx"] = Field(
        None, validate_default=True, description="By default, inferred from the model's name."
    )
    label: Several[str] = Field((), description="The score is this label's probability, or the sum for a list.")
    mean_label: bool = Field(
        False, description="fastText, if its labels are numbers: the score is their mean, weighted by probability."
    )
    languages: Several[LanguageCode] | None = Field(None, description="The languages to score. Others get null.")
    max_tokens: int = Field(512, ge=8, description="ONNX: each document is truncated to this many tokens.")
    quantize: bool = Field(False, description="ONNX: multiply in [8 bits](classifiers.md#speed), on a CPU.")
    batch_size: int = Field(16, ge=1, description="ONNX: documents in one call.")
    gpus: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="ONNX: the share of a GPU for each actor. By default 1 if the cluster's workers have any."
    )

    @field_validator("model")
    @classmethod
    def _locate(cls, model: str, info: ValidationInfo) -> str:
        return locate_unless_named(model, info, "://" in model or model.lower().endswith(_FASTTEXT_SUFFIXES))

    @model_validator(mode="after")
    def _has_one_score(self) -> Self:
        if self.mean_label and (self.label or self.kind != "fasttext"):
            raise ValueError("mean_label is for a fastText model, and in place of label")
        return self

    @field_validator("kind", mode="before")
    @classmethod
    def _by_name(cls, kind: Any, info: ValidationInfo) -> Any:
        model = info.data.get("model", "")
        is_file = model.lower().endswith(_FASTTEXT_SUFFIXES) or (model.startswith("/") and Path(model).is_file())
        return kind or ("fasttext" if is_file and not model.endswith(".onnx") else "onnx")
