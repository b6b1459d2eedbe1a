"""Names for Kubernetes and Ray, made from DAG and run ids, which may be long and hold any character."""

import hashlib
import json
import re
from typing import Any

from corpusmill.recipe.kubernetes_values import LABEL_VALUE


def stable_name(readable: str, *identity: Any) -> str:
    """A DNS label of at most 43 characters that differs whenever `identity` does."""
    slug = re.sub(r"[^a-z0-9]+", "-", readable.lower())[:24].strip("-")
    digest = hashlib.sha256(json.dumps([readable, *identity]).encode()).hexdigest()[:14]
    return "-".join(filter(None, ["cm", slug, digest]))


def label_value(text: str) -> str:
    return text if re.fullmatch(LABEL_VALUE, text, re.ASCII) else stable_name(text)
