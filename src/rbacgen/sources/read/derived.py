"""Helpers for manifests that are made from parts of others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rbacgen.sources.read.documents import LineMapping


def derived(original: object, fields: Mapping[str, Any]) -> LineMapping:
    """A mapping of these fields that stands where the original does."""
    mapping = LineMapping(fields)
    mapping.line, mapping.lines = getattr(original, "line", 0), dict(getattr(original, "lines", {}))
    return mapping


def mapping_at(data: Any, *path: str) -> Mapping[str, Any]:
    """An empty mapping stands for anything else."""
    for step in path:
        data = data.get(step) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def entries(value: object) -> list[Any]:
    """A list's entries. Anything else but a null is one entry, so that it is checked and not lost."""
    return value if isinstance(value, list) else [] if value is None else [value]
