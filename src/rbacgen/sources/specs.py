"""The syntax of a SOURCE argument."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release
from rbacgen.model.settings import parse_feature_gates

Kind = Literal[
    "policy", "py", "builtin", "path", "stdin", "git", "cluster", "helm", "kustomize", "go", "flux", "argocd"
]
_NAMED_BY_PATH: dict[str, tuple[Kind, str]] = {
    "py": ("py", "PATH, to a package or a .py file"),
    "helm": ("helm", "CHART, to a chart's folder or archive"),
    "kustomize": ("kustomize", "DIR, to the folder of a kustomization"),
    "go": ("go", "DIR, to a folder of Go code"),
    "flux": ("flux", "DIR, to a cluster's folder"),
    "argocd": ("argocd", "PATH, to the first Applications"),
}
_SUFFIX = "After @ come a release, a profile and gates, as in policy@1.33,all-gates,Snapshots=false."


@dataclass(frozen=True, slots=True)
class Spec:
    text: str
    kind: Kind
    location: str = ""
    """A path, or a cluster's context."""
    revision: str = ""
    """Set for any kind that is read from git. The kind `git` itself is that of plain manifests."""
    release: Release | None = None
    profile: str | None = None
    gates: Mapping[str, bool] = field(default_factory=dict)
    says_latest: bool = False
    """Whether its release is written `latest`, which a policy may have as the name of a profile."""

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
    if scheme in _NAMED_BY_PATH and colon:
        kind, form = _NAMED_BY_PATH[scheme]
        path, suffix = _split_suffix(rest, has_gates=kind in ("py", "helm", "argocd"))
        if not path:
            raise RbacgenError(f"{scheme}: names nothing", f"Write {scheme}:{form}.")
        # Go's own way to say "and below", which is what a folder means here.
        return _with_suffix(text, kind, (path.removesuffix("...") or ".") if kind == "go" else path, suffix)
    if scheme == "git" and colon:
        revision, colon, path = rest.partition(":")
        if not (revision and colon):
            raise RbacgenError(
                f"{text} lacks a revision or a path", "Write git:REV:PATH, as in git:main:rbac."
            )
        if path.partition(":")[0] in _NAMED_BY_PATH and ":" in path:
            return replace(parse_spec(path), text=text, revision=revision)
        path, suffix = _split_suffix(path)
        return replace(_with_suffix(text, "git", path or ".", suffix), revision=revision)
    if scheme == "cluster":
        return Spec(text, "cluster", rest)
    return Spec(text, "stdin") if text == "-" else _with_suffix(text, "path", *_split_suffix(text))


def _split_suffix(text: str, has_gates: bool = False) -> tuple[str, str]:
    """An @ inside a path, as in a CI job's folder, begins no suffix. Manifests take only a release."""
    path, _, suffix = text.rpartition("@")
    if has_gates:
        is_suffix = not suffix.endswith((".py", ".tgz")) and ("/" not in suffix or "=" in suffix)
    else:
        is_suffix = bool(re.fullmatch(r"latest|v?1\.\d{1,3}(\.\d+)?", suffix))
    return (path, suffix) if path and is_suffix and not os.path.lexists(text) else (text, "")


def anchored(text: str, root: Path) -> str:
    """A source whose path starts from `root`, as it is written from the working folder."""
    spec = parse_spec(text)
    if not spec.location or spec.kind == "cluster" or spec.revision or root == Path.cwd():
        return text
    scheme = "" if spec.kind == "path" else f"{spec.kind}:"
    return f"{scheme}{os.path.join(root, text.removeprefix(scheme))}"  # noqa: PTH118  (it keeps the suffix)


def _with_suffix(text: str, kind: Kind, location: str, suffix: str) -> Spec:
    items = [item.strip() for item in suffix.split(",") if item.strip()]
    words = [item for item in items if "=" not in item]
    releases = [word for word in words if word.removeprefix("v").partition(".")[0].isdigit() and "." in word]
    if says_latest := not releases and "latest" in words:
        releases = ["latest"]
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
        says_latest=says_latest,
    )
