"""Reading the YAML that users write."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from corpusmill.errors import UserError


class _Loader(yaml.SafeLoader):
    """YAML in which `no` is Norwegian, and `2026-12` or `007` a folder.

    Only `true`, `false`, `null` and whole numbers have a meaning. Other numbers stay text until a model asks for one.
    """

    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML's own way to configure a loader)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_MEANINGS = {"bool": "(?i)(true|false)$", "null": "(?i)(null|~|)$", "int": "(0|-?[1-9][0-9]{0,17})$", "merge": "<<$"}
for _tag, _pattern in _MEANINGS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), None)


def read_yaml(path: Path, what: str) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise UserError(f"Cannot read {what} {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " (indent with spaces, and quote a value that starts with * or @)"
        raise UserError(f"{path}{line}: {error.problem}{hint if 'scanning' in (error.context or '') else ''}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not a YAML file in UTF-8") from None
