"""The shapes of names and quantities in Kubernetes."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from corpusmill.recipe.section import Section

LABEL_VALUE = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(given: str) -> str:
        if not re.fullmatch(pattern, given, re.ASCII):
            raise ValueError(f"expected {expected}, not {given!r}")
        return given

    return AfterValidator(check)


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
    secret: Name
    key: str
