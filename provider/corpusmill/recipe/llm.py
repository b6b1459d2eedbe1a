"""A classifier of `kind: llm`, which is a prompt and the labels that may answer it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from corpusmill.recipe.cluster import Seconds, VariableName, is_an_endpoint
from corpusmill.recipe.extensions import Classifier
from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.locations import Location, locate_unless_named
from corpusmill.recipe.section import Section, Several, unknown

TEXT = "{text}"
DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def are_numbers(labels: tuple[str, ...] | list[str]) -> bool:
    return all(map(_NUMBER.fullmatch, labels))


def _as_written(given: Any) -> Any:
    if isinstance(given, list | tuple) and any(isinstance(label, bool) for label in given):
        raise ValueError("YAML reads yes, no, true and false as truth values, so put such labels in quotes")
    return given


class LlmClassifier(Section):
    kind: Literal["llm"] = Field("llm", description="A language model [gives the label](llm.md).")
    endpoint: str | None = Field(None, description="An OpenAI-compatible server's address, which mostly ends in `/v1`.")
    serve: bool = Field(False, description="In place of `endpoint`: run `model` on the run's cluster, with Ray Serve.")
    model: Location = Field(description="Its name on the server. With `serve`, a Hugging Face repository or folder.")
    prompt: str = Field(description="The question. The document takes the place of `{text}`.")
    labels: Annotated[Several[str], Field(min_length=2, max_length=100), BeforeValidator(_as_written)] = Field(
        description="The valid answers. If all are numbers, the answer is also the score."
    )
    label: Annotated[Several[str], BeforeValidator(_as_written)] = Field(
        (), description="The score is 1 for these answers, and 0 for the others."
    )
    sample: Annotated[int, Field(ge=1, strict=True)] | Annotated[float, Field(gt=0, le=1)] | None = Field(
        None, description="How many of each source's documents to label, or below 1, what share. By default all."
    )
    seed: Annotated[int, Field(ge=0, strict=True)] = Field(0, description="Decides the sample.")
    languages: Several[LanguageCode] | None = Field(None, description="The languages to label. Others get null.")
    max_characters: int = Field(4000, ge=1, le=1_000_000, description="A longer document is cut at this length.")
    max_answer_tokens: int = Field(64, ge=1, description="The longest answer.")
    constrain: bool = Field(
        False, description="Send the labels as a JSON schema, which makes a server answer with one."
    )
    request: dict[str, JsonValue] = Field({}, description="More fields for each request. A null removes one of ours.")
    concurrency: int = Field(
        8, ge=1, le=1024, description="The most requests that are open at a time, in the whole run."
    )
    timeout: Seconds = Field(300, description="How long one answer may take.")
    api_key_env: VariableName = Field(
        DEFAULT_KEY_VARIABLE, description="The variable that holds the key, where Ray runs."
    )
    version: str = Field("", description="Change it to ask again, such as after the server's model was replaced.")
    replicas: Annotated[int, Field(ge=1)] | None = Field(
        None, description="With `serve`: copies of the model. By default, as many as the cluster has room for."
    )
    batch_size: int = Field(8, ge=1, description="With `serve`: the most requests that a replica takes in one batch.")
    gpus: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="With `serve`: the share of a GPU for each replica. By default 1 if the cluster has any."
    )

    @field_validator("endpoint")
    @classmethod
    def _is_a_base_address(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not (is_an_endpoint(endpoint) and "?" not in endpoint):
            raise ValueError("give the server's address without credentials or a query, such as http://llm:8000/v1")
        return endpoint and endpoint.rstrip("/").removesuffix("/chat/completions")

    @field_validator("model")
    @classmethod
    def _locate(cls, model: str, info: ValidationInfo) -> str:
        return locate_unless_named(model, info, "://" in model) if info.data.get("serve") else model

    @field_validator("prompt")
    @classmethod
    def _has_the_text(cls, prompt: str) -> str:
        if TEXT not in prompt:
            raise ValueError(f"needs {TEXT} where the document goes")
        return prompt

    @field_validator("labels")
    @classmethod
    def _are_distinct(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len({label.strip().casefold() for label in labels} - {""}) < len(labels):
            raise ValueError("they have to differ in more than their case, and none may be blank")
        return tuple(map(str.strip, labels))

    @model_validator(mode="after")
    def _can_ask(self) -> Self:
        if self.serve == (self.endpoint is not None):
            raise ValueError("needs either endpoint or serve: true")
        for label in (label for label in self.label if label not in self.labels):
            raise ValueError(f"label: {unknown('label', label, self.labels)}")
        return self

    @property
    def scores(self) -> dict[str, float]:
        """Of each label. There are none if the labels are words and `label` names none."""
        if self.label:
            return {label: float(label in self.label) for label in self.labels}
        return {label: float(label) for label in self.labels} if are_numbers(self.labels) else {}


def _of_its_kind(given: Any, info: ValidationInfo) -> Any:
    """Here and not by trying both, so that a mistake gets the message of the kind that was meant."""
    if isinstance(given, Classifier | LlmClassifier):
        return given
    is_llm = isinstance(given, Mapping) and (given.get("kind") == "llm" or "prompt" in given)
    return (LlmClassifier if is_llm else Classifier).model_validate(given, context=info.context)


AnyClassifier = Annotated[Classifier | LlmClassifier, BeforeValidator(_of_its_kind)]


class HasClassifiers(Protocol):
    @property
    def classifiers(self) -> Mapping[str, Classifier | LlmClassifier]: ...


def own_models(recipe: HasClassifiers) -> dict[str, Classifier]:
    """The classifiers that run in the workers of `classify`."""
    return {name: one for name, one in recipe.classifiers.items() if isinstance(one, Classifier)}


def llms(recipe: HasClassifiers) -> dict[str, LlmClassifier]:
    return {name: one for name, one in recipe.classifiers.items() if isinstance(one, LlmClassifier)}
