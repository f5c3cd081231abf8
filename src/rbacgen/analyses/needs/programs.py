"""The `[[program]]` tables of a configuration. Nothing here reads Go, so it is quick to import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rbacgen.config import Config
from rbacgen.errors import Location, RbacgenError
from rbacgen.model.keys import ROLE_KINDS, SUBJECT_KINDS, parse_key
from rbacgen.model.objects import Key
from rbacgen.support.text import one_or_more


@dataclass(frozen=True)
class Program:
    """Go code, who it runs as, and when. Conditions are as written, and `False` is never."""

    folder: Path
    name: str
    runs_as: Key | None = None
    only_when: Mapping[str, str | bool] = field(default_factory=dict)
    through: Sequence[str] = ()
    when: str | bool = True
    place: Location | None = None

    def __str__(self) -> str:
        holder = f"{self.runs_as} holds" if self.runs_as else "the roles together hold"
        return f"{holder} what {' and '.join(self.through) or self.name} needs"


def configured_programs(config: Config) -> list[Program]:
    found = []
    for at, table in enumerate(config.table.get("program", ())):
        place = config.place("program", at)
        if not (folder := config.root / table["main"]).is_dir():
            remedy = "Name the folder of a main package, from the configuration's folder."
            raise RbacgenError(
                f"{table['main']} is not a folder", remedy, config.place("program", at, "main")
            )
        account = holder_named(table["runs_as"], place) if "runs_as" in table else None
        through = one_or_more(table.get("through", ()))
        only_when, when = table.get("only_when", {}), table.get("when", True)
        found.append(Program(folder, table["main"], account, only_when, through, when, place))
    return found


def holder_named(text: str, place: Location | None = None) -> Key:
    kind, namespace, name = key = parse_key(text, (*SUBJECT_KINDS, *ROLE_KINDS))
    if not name or (kind in ("ServiceAccount", "Role") and not namespace):
        remedy = "Write ServiceAccount/NAMESPACE/NAME, User/NAME, Group/NAME or ClusterRole/NAME."
        raise RbacgenError(f"{text!r} is not a subject or a role", remedy, place)
    return key if kind else Key("User", "", name)


def declared_calls(config: Config) -> dict[str, list[str]]:
    """What `[needs.calls]` says that other libraries' functions send."""
    calls = config.table.get("needs", {}).get("calls", {})
    return {name: list(one_or_more(sends)) for name, sends in calls.items()}
