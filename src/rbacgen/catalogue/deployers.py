"""The kinds and the files that deploy or make RBAC, which is then in no manifest."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cache

import msgspec

from rbacgen.model.release import DATA


class Tool(msgspec.Struct, frozen=True):
    """A program whose own files we do not read."""

    tool: str
    names: tuple[str, ...]
    sign: str
    """A regular expression. If no file of a folder has it, that folder makes no RBAC."""
    remedy: str


class Deployers(msgspec.Struct, frozen=True):
    kinds: dict[str, frozenset[str]]
    """By API group."""
    inputs: frozenset[str]
    """The kinds that a deployer refers to for what it deploys."""
    scheduling: frozenset[str]
    """The fields of a `spec` that only say when to deploy."""
    files: tuple[Tool, ...]

    def tool_of(self, file_name: str) -> Tool | None:
        return next((t for t in self.files if any(fnmatchcase(file_name, each) for each in t.names)), None)


@cache
def deployers() -> Deployers:
    return msgspec.json.decode((DATA / "deployers.json").read_bytes(), type=Deployers)
