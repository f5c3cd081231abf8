"""Kustomizations in a plain folder. They are not built, so what they would change is a doubt."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rbacgen.errors import Diagnostic, Location, digest_of
from rbacgen.sources.read.derived import entries
from rbacgen.sources.read.unrendered import in_git, with_scheme
from rbacgen.support.text import listed

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_LISTS = ("resources", "bases")
_REWRITES = (
    "patches",
    "replacements",
    "transformers",
    "components",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "helmCharts",
    "generators",
)


def unapplied(
    kustomizations: Mapping[str, Mapping[str, Any]], files: Mapping[str, str], with_rbac: Sequence[str]
) -> Iterator[Diagnostic]:
    """For each that changes its objects, lists some that were not read, or leaves out some that were.

    `files` are all that were read, with their digests.
    """
    read = {each for file in files for each in _and_above(_path(file))} if kustomizations else set()
    digests = {_path(file): digest for file, digest in files.items()} if kustomizations else {}
    listing = {
        _path(_folder(file)): [
            _path(_folder(file) + str(e)) for key in _LISTS for e in entries(each.get(key))
        ]
        for file, each in kustomizations.items()
    }
    for file, kustomization in kustomizations.items():
        folder, lines = _folder(file), getattr(kustomization, "lines", {})
        remedy = f"To build it, write {with_scheme('kustomize', folder)}."
        doubt = Diagnostic("", remedy, None, "", "unapplied-kustomization")
        unseen = (
            key
            for key, value in kustomization.items()
            if (key.startswith(_REWRITES) and value)
            or (
                key in _LISTS
                and any(is_remote(str(e)) or _path(folder + str(e)) not in read for e in entries(value))
            )
        )
        if key := next(unseen, None):
            message = "kustomize is not run, so the objects are read without this"
            digest = _digest(kustomization, folder, digests, read)
            yield doubt._replace(message=message, place=Location(file, lines.get(key, 0)), digest=digest)
        elif left_out := _left_out(_path(folder), listing, with_rbac):
            yield doubt._replace(
                message=f"kustomize is not run, so what it leaves out is read too: {listed(left_out)}",
                place=Location(file, lines.get("resources", 0)),
                digest=digest_of(left_out),
            )


def _digest(kustomization: Mapping[str, Any], folder: str, digests: Mapping[str, str], read: set[str]) -> str:
    """Of its changes and the files that hold them. None is given if it lists a path that was not read."""
    changes = {key: value for key, value in kustomization.items() if key.startswith(_REWRITES)}
    named = [str(e) for key in (*_LISTS, "components") for e in entries(kustomization.get(key))]
    if any(not is_remote(each) and _path(folder + each) not in read for each in named):
        return ""
    patches = [digests.get(_path(folder + each)) for each in _texts(changes) if "\0" not in each]
    return digest_of([changes, patches, [each for each in named if is_remote(each)]])


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value


def _left_out(folder: str, listing: Mapping[str, Sequence[str]], files: Sequence[str]) -> list[str]:
    reached, pending = set(), [folder]
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += listing.get(path, ())
    below = (path for path in map(_path, files) if folder in _and_above(path))
    return sorted(os.path.relpath(path, folder) for path in below if path not in reached)


def is_remote(entry: str) -> bool:
    """Whether kustomize would fetch it."""
    return bool(
        re.match(r"(git::)?(https?://|ssh://|[\w.-]+@[\w.-]+:|github\.com[/:])", entry, re.IGNORECASE)
    )


def _folder(file: str) -> str:
    return re.sub(r"[^/\\:]*$", "", file)


def _path(name: str) -> str:
    """Links are not followed, as the name may be one in git."""
    return os.path.normpath(Path.cwd() / in_git(name)[1])


def _and_above(path: str) -> list[str]:
    return [path, *map(str, Path(path).parents)]
