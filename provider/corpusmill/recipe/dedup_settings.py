"""The recipe's sections for repeated passages and for paraphrases."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.locations import Location, locate_unless_named
from corpusmill.recipe.section import Section, Several

Exempt = Annotated[
    Several[str] | None,
    Field(description="The sources that lose nothing to this step. By default, those with `code_files`."),
]


def is_exempt(exempt: Exempt, source: str, has_code_files: bool) -> bool:
    """A program with a hole is broken, and a model of prose takes different programs for the same."""
    return bool(source and has_code_files) if exempt is None else source in exempt


class Substring(Section):
    min_bytes: int = Field(
        default=200, ge=10, le=100_000, description="A passage of this many bytes is cut wherever it stands again."
    )
    min_left_bytes: int = Field(default=50, ge=1, description="A document that the cuts leave shorter is dropped.")
    exempt: Exempt = None


class Semantic(Section):
    model: Location = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="An [embedding model](paraphrases.md#models): a Hugging Face repository, a folder or an ONNX file.",
    )
    threshold: float = Field(
        default=0.9, ge=0.5, le=1, description="The cosine similarity at or above which a document is a duplicate."
    )
    static: bool = Field(
        default=False, description="Give each token one fixed vector, which is far faster and less accurate."
    )
    languages: Annotated[Several[LanguageCode], Field(min_length=1)] | None = Field(
        default=None,
        description="The languages that the model understands. By default English, or all if it is multilingual.",
    )
    pooling: Literal["mean", "cls"] | None = Field(
        default=None,
        description="How tokens make a text's vector. By default as the model's files say, or else `mean`.",
    )
    max_tokens: int = Field(default=256, ge=32, le=8192, description="A longer text is read in windows of this size.")
    gpus: Annotated[float, Field(ge=0, le=1)] | None = Field(
        default=None, description="The share of a GPU for each actor. By default a whole one, if the cluster has any."
    )
    exempt: Exempt = None

    @field_validator("model")
    @classmethod
    def _locate_model(cls, model: str, info: ValidationInfo) -> str:
        return locate_unless_named(model, info, model.endswith(".onnx"))
