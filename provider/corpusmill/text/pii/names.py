"""People's names, by Presidio over a spaCy model's entities."""

import re
from collections.abc import Iterator

import spacy
import xxhash
from presidio_analyzer.nlp_engine import NerModelConfiguration, SpacyNlpEngine
from presidio_analyzer.predefined_recognizers import SpacyRecognizer

from corpusmill.errors import UserError
from corpusmill.recipe.signals import PERSON

_PERSON_LABELS = {"PERSON", "PER", "PRS", "PS", "persName"}
_UNNEEDED = ("tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer")
# spaCy takes about a gigabyte for 100,000 characters. A passage ends at a line or a sentence if it can.
_PASSAGE = re.compile(r"(?s).{1,5000}\Z|.{2500,5000}\n|.{2500,5000}[.!?。]\s|.{2500,5000}\s|.{5000}")


class NameFinder:
    def __init__(self, model: str) -> None:
        # Loaded here and not by Presidio, which would install a missing model from the network.
        try:
            pipeline = spacy.load(model, exclude=_UNNEEDED)
        except OSError:
            raise UserError(
                f"pii.names: {model} is neither an installed spaCy model nor the folder of one. "
                "Install it wherever Ray runs, such as with: python -m spacy download en_core_web_sm"
            ) from None
        labels = {label for name in pipeline.pipe_names for label in getattr(pipeline.get_pipe(name), "labels", ())}
        if not labels & _PERSON_LABELS:
            raise UserError(f"pii.names: the model {model} has no label for people")
        self.checksum = xxhash.xxh3_128_hexdigest(pipeline.to_bytes(exclude=["vocab", "tokenizer"]))
        settings = NerModelConfiguration(
            model_to_presidio_entity_mapping=dict.fromkeys(_PERSON_LABELS, PERSON),
            labels_to_ignore=sorted(labels - _PERSON_LABELS),
        )
        self._engine = SpacyNlpEngine([{"lang_code": "any", "model_name": model}], settings)
        self._engine.nlp = {"any": pipeline}  # type: ignore[assignment]
        self._pipeline = pipeline
        self._recognizer = SpacyRecognizer(supported_entities=[PERSON])

    def __call__(self, text: str) -> Iterator[tuple[int, int]]:
        """In bytes."""
        base = 0
        for passage in _PASSAGE.findall(text):
            # Outside a memory zone, spaCy keeps every word that it has seen.
            with self._pipeline.memory_zone():
                names = self._recognizer.analyze(passage, [PERSON], self._engine.process_text(passage, "any"))
            for name in names:
                yield base + len(passage[: name.start].encode()), base + len(passage[: name.end].encode())
            base += len(passage.encode())
