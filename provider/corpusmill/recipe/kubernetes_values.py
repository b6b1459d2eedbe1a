"""The shapes of names and quantities in Kubernetes."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from corpusmill.recipe.section import Section

LABEL_VALUE = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"


@dataclass(frozen=True)
class _Shaped(AfterValidator):
    pattern: str

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        # A pattern says nothing about a number, and `memory: 8` has to be refused where `cpu: 8` is not.
        kinds = ["string", "number"] if re.fullmatch(self.pattern, "8") else "string"
        return {"type": kinds, "pattern": f"^(?:{self.pattern})$"}


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(given: str) -> str:
        if not re.fullmatch(pattern, given, re.ASCII):
            raise ValueError(f"expected {expected}, not {given!r}")
        return given

    return _Shaped(check, pattern)


Name = Annotated[str, shaped(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?", "a name in lower case, digits, '-' and '.'")]
Image = Annotated[str, shaped(r"[\w][\w./:@-]*", "an image such as registry.example.com/corpusmill-worker:0.1.0")]
Cpu = Annotated[str, shaped(r"(?=.*[1-9])(\d+(\.\d{1,3})?|\d+m)", "cores such as 4, 0.5 or 500m")]
# Kubernetes reads a bare 8 as bytes, and 512m as thousandths of a byte.
Memory = Annotated[str, shaped(r"(?=.*[1-9])\d+(\.\d+)?[MGT]i?", "a size such as 512Mi or 8Gi")]
LabelKey = Annotated[str, shaped(rf"([a-z0-9.-]{{1,253}}/)?{LABEL_VALUE}", "a Kubernetes label's key")]
LabelValue = Annotated[str, shaped(f"({LABEL_VALUE})?", "a Kubernetes label's value")]
AbsolutePath = Annotated[str, shaped("/.*", "an absolute path")]
Count = Annotated[int, Field(ge=0, le=100_000)]
QueueName = Annotated[str, shaped(LABEL_VALUE, "a queue's name, such as team-a or root.search.nightly")]


class SecretKey(Section):
    secret: Name = Field(description="The name of a Secret in the pods' namespace.")
    key: str = Field(description="The key in it that holds the value.")
