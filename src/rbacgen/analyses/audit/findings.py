"""What an audit finds, and its JSON form."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.scoped import Scoped
from rbacgen.errors import short_path
from rbacgen.model.manifest import rule_manifest, to_manifest
from rbacgen.model.matching import Permission, Request
from rbacgen.model.objects import Binding, Key, Object, Role
from rbacgen.model.origin import Origin
from rbacgen.model.space import Witness
from rbacgen.result import Result

DAMAGED = "damaged-log"


class RequiredRequest(NamedTuple):
    """A request that must be allowed, unless one of the alternatives is."""

    identity: Identity
    request: Request
    why: str = ""
    """Given where the request is not one that the log shows as such."""
    alternatives: tuple[Request, ...] = ()
    wildcards: bool = False
    """Whether a `*` in the request stands for everything, as it does in a rule."""


class UnexplainedDenial(NamedTuple):
    """A refusal that cannot be put down to one permission of one user."""

    user: str | None
    message: str


class Example(NamedTuple):
    file: str
    line: int
    time: str | None
    text: str


class Suggestion(NamedTuple):
    """Text to paste, in Python or YAML, and where it goes."""

    text: str
    into: str
    place: Origin | None


@dataclass(frozen=True, slots=True)
class Missing:
    need: RequiredRequest
    count: int
    example: Example
    widened: bool = False
    """Whether it stands for more names or namespaces than are worth listing."""
    suggestion: Suggestion | None = None
    gate: Witness | None = None
    dangling: tuple[Binding, ...] = ()
    """The user's bindings whose roles no source defines, and which might have granted it."""

    @property
    def user(self) -> str:
        return self.need.identity.user

    @property
    def scoped(self) -> Scoped:
        return Scoped.within(self.need.request.permission, self.need.request.namespace)

    def as_json(self) -> dict[str, Any]:
        suggestion = None
        if self.suggestion:
            text, into, place = self.suggestion
            suggestion = {"text": text, "into": into, **_place(place)}
        return {
            **self.scoped.as_json(),
            "user": self.user,
            "count": self.count,
            "example": self.example._asdict(),
            "why": self.need.why or None,
            "widened": self.widened,
            "suggestion": suggestion,
            "gate": str(self.gate) if self.gate else None,
            "dangling": [
                {"binding": str(each.key), "role": str(each.role), **_place(each.origin)}
                for each in self.dangling
            ],
        }


@dataclass(frozen=True, slots=True)
class Unexplained:
    user: str | None
    message: str
    count: int
    example: Example

    def as_json(self) -> dict[str, Any]:
        example = self.example._asdict()
        return {"user": self.user, "message": self.message, "count": self.count, "example": example}


class Unused(NamedTuple):
    """A permission of a role, and the rule that grants it."""

    holder: Key
    scoped: Scoped
    origin: Origin

    def as_json(self) -> dict[str, Any]:
        return {**self.scoped.as_json(), "holder": str(self.holder), **_place(self.origin)}


class Wildcard(NamedTuple):
    """A permission with a `*` that was used, and for what."""

    granted: Unused
    used: tuple[Permission, ...]
    known: int
    """How many verbs on known resources it stands for."""

    def as_json(self) -> dict[str, Any]:
        return {**self.granted.as_json(), "used": [each._asdict() for each in self.used], "known": self.known}


@dataclass(frozen=True, slots=True)
class Shrunk:
    """What takes the place of a role. A rule that was kept unseen has the reason in `origin.reason`."""

    role: Key
    objects: tuple[Object, ...]
    delete: tuple[Key, ...]
    """What is obsolete once `objects` are applied."""
    unbind: tuple[tuple[Key, Key], ...]
    """Each binding that stays for others, with a subject to take out of it."""
    idle: tuple[Key, ...]
    """The holders that made no request through the role."""

    def as_json(self) -> dict[str, Any]:
        return {
            "role": str(self.role),
            "objects": [to_manifest(item) for item in self.objects],
            "kept": [
                {"role": str(item.key), "rule": rule_manifest(rule), "why": rule.origin.reason}
                for item in self.objects
                if isinstance(item, Role)
                for rule in item.rules
                if rule.origin.reason
            ],
            "delete": [str(key) for key in self.delete],
            "unbind": [
                {"binding": str(binding), "subject": str(subject)} for binding, subject in self.unbind
            ],
            "idle": [str(key) for key in self.idle],
        }


class Damage(NamedTuple):
    """How many lines of a log were passed over, and the first few."""

    file: str
    skipped: int
    lines: tuple[int, ...]


@dataclass(slots=True)
class Summary:
    """Counts of requests. Each message of a plain log is one request."""

    requests: int = 0
    checked: int = 0
    other_users: int = 0
    other_users_refused: int = 0
    other_authorizers: int = 0
    unauthenticated: int = 0
    refused_but_allowed: int = 0
    """Refused by the cluster's RBAC, though the source allows them."""
    omitted: int = 0
    """Missing or unexplained, and past the limit of what is listed."""
    first: str | None = None
    last: str | None = None


@dataclass(frozen=True)
class Findings(Result):
    missing: tuple[Missing, ...]
    unexplained: tuple[Unexplained, ...]
    summary: Summary
    seconds: float | None
    """How long the audit events cover."""
    other_users: tuple[tuple[str, int], ...]
    """The users who were not checked, with their requests, the busiest first."""
    damage: tuple[Damage, ...]
    unused: tuple[Unused, ...] | None = None
    """None unless it was asked for."""
    unobservable: tuple[Unused, ...] = ()
    """Not seen in use, but checked where no log can show it."""
    wildcards: tuple[Wildcard, ...] = ()
    shrunk: Shrunk | None = None

    @property
    def clean(self) -> bool:
        return not (self.missing or self.unexplained or self.doubts)

    @property
    def _is_negative(self) -> bool:
        """What a shrunk role lacked before does not count."""
        return not self.shrunk and bool(self.missing or self.unexplained)

    def _report(self) -> dict[str, Any]:
        return {
            "missing": [each.as_json() for each in self.missing],
            "unexplained": [each.as_json() for each in self.unexplained],
            "unused": [each.as_json() for each in self.unused or ()],
            "unobservable": [each.as_json() for each in self.unobservable],
            "wildcards": [each.as_json() for each in self.wildcards],
            "shrunk": self.shrunk.as_json() if self.shrunk else None,
            "other_users": [{"user": user, "count": count} for user, count in self.other_users],
            "damaged": [
                {"file": file, "count": skipped, "lines": list(lines)} for file, skipped, lines in self.damage
            ],
            "warnings": [e.message for e in self.diagnostics if e.code != DAMAGED],
            "summary": {**asdict(self.summary), "seconds": self.seconds},
        }


def _place(origin: Origin | None) -> dict[str, Any]:
    if origin is None or not origin.file:
        return {"file": None, "line": None}
    return {"file": short_path(origin.file), "line": origin.line or None}
