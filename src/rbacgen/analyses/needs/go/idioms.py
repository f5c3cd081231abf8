"""What is known of client libraries, from `idioms.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Idiom(NamedTuple):
    """What one call does. The head of `idioms.toml` explains each part."""

    sends: Sequence[str] = ()
    gives: str = ""
    fields: Mapping[str, str] = {}
    changes: bool = False
    fills: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    feature: str = ""
    option: str = ""
    unread: str = ""
    given: str = ""


class Idioms:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data
        self.followed_fields: list[str] = data["followed-fields"]
        self.callbacks: list[str] = data["callbacks"]
        self.features: dict[str, str] = data["features"]
        self.locks: dict[str, list[str]] = data["locks"]
        self.knows = cache(self._matcher("known"))
        """Whether all that a package sends is described."""
        self.is_harmless = cache(self._matcher("known", "quiet", "plain"))
        self.is_plain = cache(self._matcher("plain"))
        self.find = cache(self._find)
        self.group_of = cache(self._group_of)
        self.option = cache(self._option)

    def _matcher(self, *keys: str) -> Callable[[str], bool]:
        pattern = re.compile(f"({'|'.join(path for key in keys for path in self._data[key])})(/|$)")
        return lambda path: bool(pattern.match(path))

    def _first(self, table: Mapping[str, Any], text: str) -> tuple[Any, re.Match[str]] | None:
        matches = ((value, self._compiled(pattern).fullmatch(text)) for pattern, value in table.items())
        return next(((value, found) for value, found in matches if found), None)

    @cache  # noqa: B019
    def _compiled(self, pattern: str) -> re.Pattern[str]:
        for name, path in self._data["paths"].items():
            pattern = pattern.replace(f"<{name}>", path)
        return re.compile(pattern)

    def client_of(self, type_name: str) -> tuple[str, dict[str, str]]:
        """The client that a library's type is, if any, and what the type's name tells of it."""
        found = self._first(self._data["types"], type_name)
        return (found[0], _captured(found[1])) if found else ("", {})

    def _find(self, table: str, name: str) -> tuple[Idiom, dict[str, str]] | None:
        found = self._first(self._data["calls"].get(table, {}), name)
        return (Idiom(**found[0]), _captured(found[1])) if found else None

    def fields_of(self, type_name: str) -> list[str]:
        """In order, for a literal that does not name them."""
        return list(self._data["field-order"].get(type_name, ()))

    def _group_of(self, package: str) -> str | None:
        found = self._first(self._data["groups"], package)
        return found[1].expand(found[0]) if found else None

    def _option(self, package: str, type_name: str, field: str) -> str:
        found = self._first(self._data["options"], f"{package}.{type_name}.{field}")
        return str(found[0]) if found else ""

    def default_lock(self, version_of: Callable[[str], tuple[int, int] | None]) -> str:
        for each in self._data["default-lock"]:
            version = version_of(each["library"])
            if version and version < tuple(each["before"]):
                return str(each["lock"])
        return "leases"

    def is_client(self, name: str) -> bool:
        """Whether a library that is handed it could send requests with it."""
        return name in self._data["calls"] and name not in self._data["no-clients"]


def _captured(found: re.Match[str]) -> dict[str, str]:
    return {k: v.lower() if k == "Lower" else v for k, v in found.groupdict().items() if v is not None}


@cache
def idioms() -> Idioms:
    return Idioms(tomllib.loads(files(__package__).joinpath("idioms.toml").read_text("utf-8")))
