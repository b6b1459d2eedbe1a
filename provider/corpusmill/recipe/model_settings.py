"""The recipe's sections for the larger models that `annotate` runs on request."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, TypeAdapter, ValidationInfo

from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.locations import Located, Location, locate_model, locate_unless_named
from corpusmill.recipe.section import Section, Several

HATE_LABEL = "identity_hate"
QUANTIZE = "Multiply in [8 bits](classifiers.md#speed), which suits a CPU and not a GPU."

ModelLocation = Annotated[Location, AfterValidator(locate_model)]
SpacyModels = dict[LanguageCode, Location]


class NameModel(Section):
    model: ModelLocation = Field(
        default="dslim/bert-base-NER", description="A Hugging Face token classifier, as a repository or a folder."
    )
    languages: Several[LanguageCode] = Field(
        default=("en",), min_length=1, description="The languages that it reads. The others are not searched."
    )
    quantize: bool = Field(default=True, description=QUANTIZE)


def _names(given: Any, info: ValidationInfo) -> NameModel | dict[str, str]:
    if isinstance(given, NameModel) or (isinstance(given, Mapping) and given.keys() & NameModel.model_fields.keys()):
        return NameModel.model_validate(given, context=info.context)
    models = TypeAdapter(SpacyModels).validate_python(given) or {"en": "en_core_web_sm"}
    # As in spaCy, a model is an installed package or a folder.
    return {language: locate_unless_named(model, info, "/" in model) for language, model in models.items()}


Names = Annotated[
    NameModel | dict[str, str],
    PlainValidator(_names, json_schema_input_type=SpacyModels | NameModel),
    PlainSerializer(lambda given: given.model_dump(mode="json") if isinstance(given, NameModel) else given),
]


class SecondOpinion(Section):
    model: ModelLocation = Field(
        default="unitary/toxic-bert", description="A Hugging Face sequence classifier, as a repository or a folder."
    )
    label: str = Field(default="toxic", description="Its label that means toxic.")
    min_score: float = Field(default=0.5, ge=0, le=1, description="A sentence that scores above this is suspect.")
    min_share: float = Field(
        default=0.2, ge=0, le=1, description="Suspects are read only if they make up this share of their document."
    )
    short_bytes: int = Field(
        default=150, ge=0, description="A document of up to this size is read whole if it scores above 0.03."
    )


class Perplexity(Section):
    model: ModelLocation = Field(
        description="A KenLM file, in ARPA or binary form, or a causal Hugging Face model's repository or folder."
    )
    sentencepiece: Located | None = Field(
        default=None, description="KenLM: a SentencePiece model. The text is then prepared as CCNet prepares it."
    )
    languages: Several[LanguageCode] | None = Field(
        default=None, description="The languages to score, by default all. The others get null."
    )
    max_tokens: int = Field(default=512, ge=8, description="Hugging Face: only so many of a text's tokens are read.")
