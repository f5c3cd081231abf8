"""Flux's `postBuild`: the variables of a Kustomization, put into what it built."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import yaml

from rbacgen.errors import RbacgenError
from rbacgen.sources.gitops.jobs import ENCRYPTED, STAND_IN, Job, Manifest, mappings, text
from rbacgen.sources.gitops.unknowns import Trail, bears_on_access, is_input
from rbacgen.sources.read.derived import derived, mapping_at
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.kustomize import take_lines

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
_EXPRESSION = re.compile(r"\$\$|\$\{(\w*)((?:[^{}]|\{[^{}]*\})*)\}")
_FUNCTIONS: dict[str, Callable[..., str]] = {
    "": lambda value: value,
    r"(?::[-=?+]|=)(.*)": lambda value, default: value or default,
    r"\^\^": str.upper,
    ",,": str.lower,
    r"\^": lambda value: value[:1].upper() + value[1:],
    ",": lambda value: value[:1].lower() + value[1:],
    r":(\d{1,9})(?::(\d{1,9}))?": lambda value, start, size: value[int(start) :][: size and int(size)],
    r"/(/?)([^/#%\\][^/\\]*)/([^\\]*)": lambda value, every, old, new: value.replace(
        old, new, -1 if every else 1
    ),
    r"##?([\w./-]+)": str.removeprefix,
    r"%%?([\w./-]+)": str.removesuffix,
}


class Variables:
    def __init__(self, job: Job) -> None:
        self._known: dict[str, str] = {}
        self._hidden: dict[str, object] = {}
        self._unseen: list[str] = []
        """The ConfigMaps and Secrets that are not in the repository. They may set any variable."""
        self._firm: set[str] = set()
        """The variables that none of those comes after."""
        for reference in mappings(job.deployer.spec, "postBuild", "substituteFrom"):
            kind, name = text(reference, "kind"), text(reference, "name")
            if found := job.find(kind, name):
                for key in (*mapping_at(found.data, "data"), *mapping_at(found.data, "stringData")):
                    self._set(key, found.value(key) or "", found.unknown)
            else:
                self._unseen.append(f"{kind}/{name}")
                self._firm.clear()
        for key in (inline := mapping_at(job.deployer.spec, "postBuild", "substitute")):
            self._set(key, text(inline, key), job.deployer.unknown)

    def _set(self, name: str, value: str, unknown: object) -> None:
        self._firm.add(name)
        self._known[name] = STAND_IN if ENCRYPTED in value else value.replace("\n", "")
        self._hidden.pop(name, None)
        if ENCRYPTED in value or STAND_IN in value:
            self._hidden[name] = [value, unknown]

    def put_into(self, manifest: Manifest) -> Manifest:
        switches = (text(manifest.data, "metadata", each, _SWITCH) for each in ("labels", "annotations"))
        if not (self._known or self._unseen) or "disabled" in switches:
            return manifest
        unknown: list[tuple[Trail, str, str]] = []
        result = Manifest(self._filled(manifest.data, (), manifest, unknown), manifest.file)
        for trail, name, written in unknown:
            if is_input(result) or bears_on_access(result, trail):
                pinned = [
                    result.unknown.get(f"${{{name}}}"),
                    trail,
                    written,
                    self._hidden.get(name),
                    self._unseen,
                ]
                result.unknown[f"${{{name}}}"] = pinned
        return result

    def _filled(
        self, value: Any, trail: Trail, manifest: Manifest, unknown: list[tuple[Trail, str, str]]
    ) -> Any:
        def inner(step: str | int, each: object) -> Any:
            return self._filled(each, (*trail, step), manifest, unknown)

        def expanded(written: str) -> str:
            names: list[str] = []
            result = self._expanded(written, names)
            unknown.extend((trail or ("kind",), name, written) for name in names)
            return result

        if isinstance(value, dict):
            return derived(value, {expanded(str(key)): inner(key, each) for key, each in value.items()})
        if isinstance(value, list):
            return [inner(index, each) for index, each in enumerate(value)]
        if not isinstance(value, str) or (result := expanded(value)) == value:
            return value
        # Flux substitutes in the text, so a word that needs no quotes is read as YAML afterwards.
        if yaml.safe_dump(value, width=1 << 30, allow_unicode=True)[0] in "'\"":
            return result
        place = manifest.place(*map(str, trail))
        try:
            parsed = mapping_at(next(documents(f"value: {result}\n", manifest.file)).data).get("value")
        except RbacgenError:
            raise RbacgenError(
                f"{value} is not YAML once it is filled in", "Quote the value.", place
            ) from None
        take_lines(parsed, None, place.line)
        return parsed

    def _expanded(self, written: str, unknown: list[str]) -> str:
        def value_of(match: re.Match[str]) -> str:
            if match[0] == "$$":
                return "$"
            name, operation = match[1], self._expanded(match[2], unknown)
            is_unknown = name in self._hidden or bool(self._unseen and name not in self._firm)
            for pattern, function in _FUNCTIONS.items() if name else ():
                if arguments := re.fullmatch(pattern, operation, re.DOTALL):
                    unknown.extend([name] * is_unknown)
                    return function(self._known.get(name, ""), *arguments.groups()) or STAND_IN * is_unknown
            unknown.append(f"{name}{operation}")
            self._hidden[unknown[-1]] = self._known.get(name or operation[1:])
            return STAND_IN

        return _EXPRESSION.sub(value_of, written) if "$" in written else written
