"""The syntax of a SOURCE argument."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release
from rbacgen.model.settings import parse_feature_gates

Kind = Literal["policy", "py", "builtin", "path", "stdin", "git", "cluster"]
_SUFFIX = "After @ come a release, a profile and gates, as in policy@1.33,all-gates,Snapshots=false."


@dataclass(frozen=True, slots=True)
class Spec:
    text: str
    kind: Kind
    location: str = ""
    """A path, or a cluster's context."""
    revision: str = ""
    release: Release | None = None
    profile: str | None = None
    gates: Mapping[str, bool] = field(default_factory=dict)

    @property
    def is_python(self) -> bool:
        return self.kind in ("policy", "py", "builtin")


def parse_spec(text: str) -> Spec:
    if not text or "\0" in text:
        raise RbacgenError(f"{text!r} is not a source", "Give a path, -, policy, builtin or cluster.")
    scheme, colon, rest = text.partition(":")
    word, _, suffix = text.partition("@")
    if word == "policy" or word == "builtin":
        return _with_suffix(text, "policy" if word == "policy" else "builtin", "", suffix)
    if scheme == "py" and colon:
        path, at, suffix = rest.rpartition("@")
        # An @ inside a path, as in a CI job's folder, begins no suffix.
        if not at or "/" in suffix or suffix.endswith(".py"):
            path, suffix = rest, ""
        if not path:
            raise RbacgenError("py: names no policy", "Write py:PATH, to a package or a .py file.")
        return _with_suffix(text, "py", path, suffix)
    if scheme == "git" and colon:
        revision, colon, path = rest.partition(":")
        if not (revision and colon):
            raise RbacgenError(
                f"{text} lacks a revision or a path", "Write git:REV:PATH, as in git:main:rbac."
            )
        return Spec(text, "git", path or ".", revision)
    if scheme == "cluster":
        return Spec(text, "cluster", rest)
    return Spec(text, "stdin") if text == "-" else Spec(text, "path", text)


def _with_suffix(text: str, kind: Kind, location: str, suffix: str) -> Spec:
    items = [item.strip() for item in suffix.split(",") if item.strip()]
    words = [item for item in items if "=" not in item]
    releases = [word for word in words if word.removeprefix("v").partition(".")[0].isdigit() and "." in word]
    profiles = [word for word in words if word not in releases]
    for what, given in (("releases", releases), ("profiles", profiles)):
        if len(given) > 1:
            raise RbacgenError(f"{text} names two {what}: {given[0]} and {given[1]}", _SUFFIX)
    return Spec(
        text,
        kind,
        location,
        release=Release.parse(releases[0]) if releases else None,
        profile=profiles[0] if profiles else None,
        gates=parse_feature_gates(",".join(item for item in items if "=" in item)),
    )
