"""A data set's `README.md`, from which Hugging Face `datasets` learns its files and, for JSON Lines, its types.

Without them it guesses types from the first file, where a column may be all null.
"""

from typing import Any

import pyarrow as pa
import yaml


def _feature(kind: pa.DataType) -> dict[str, Any]:
    """For the values as `jsonl_output` spells them."""
    if isinstance(kind, pa.BaseExtensionType):
        return _feature(pa.bool_() if kind == pa.bool8() else kind.storage_type)
    if pa.types.is_struct(kind):
        return {"struct": [{"name": field.name, **_feature(field.type)} for field in kind]}
    if pa.types.is_nested(kind):
        return {"list": _feature(kind.field(0).type)}
    if pa.types.is_floating(kind):
        return {"dtype": "float64"}
    return {"dtype": str(kind) if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else "string"}


def card(suffix: str, schema: pa.Schema | None, format_version: int) -> str:
    header: dict[str, Any] = {
        "format_version": format_version,
        "configs": [{"config_name": "default", "data_files": f"documents/*/*.{suffix}"}],
    }
    if schema is not None:
        header["dataset_info"] = {"features": _feature(pa.struct(schema))["struct"]}
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\nCurated by corpusmill. `report.json` says how.\n"
