"""The JSON Schemas of manifests, the configuration and every `--format json` report."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


@cache
def schema(name: str) -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(Path(__file__).with_name(f"{name}.json").read_bytes())
    return loaded


@cache
def validator(name: str, definition: str = "") -> Validator:
    """The validator of a schema, or of one of its `$defs`. References lead only to this folder."""
    from jsonschema import Draft202012Validator
    from referencing import Registry, Resource
    from referencing.jsonschema import DRAFT202012

    def retrieve(uri: str) -> Resource[Any]:
        return DRAFT202012.create_resource(schema(uri.rpartition("/")[2].removesuffix(".json")))

    root = schema(name) | ({"$ref": f"#/$defs/{definition}"} if definition else {})
    return Draft202012Validator(root, registry=Registry(retrieve=retrieve))  # type: ignore[call-arg]
