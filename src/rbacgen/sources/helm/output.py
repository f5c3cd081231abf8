"""Reads YAML that a chart gives, whether Helm rendered it or the model foretold it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rbacgen.catalogue import Resource
from rbacgen.errors import Location, RbacgenError
from rbacgen.model.facts import HOOK
from rbacgen.model.objects import Binding, Object, Role
from rbacgen.model.origin import Origin
from rbacgen.model.parts import Part, with_origins
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.manifests import File, Reading, read_files

_MATTERS = re.compile(
    r"""(?m)^kind: ["']?(ServiceAccount|(Cluster)?Role|\w*List|Template|ClusterServiceVersion)"""
    r"|\bcontainers\W|rbac\.authorization"
)
_SEPARATOR = re.compile(r"(?m)^---")
_SOURCE = re.compile(r"\s*# Source: (.*)\n")
_DEFINITION = re.compile(r"""(?m)^kind: ["']?CustomResourceDefinition""")
_SCHEMA = re.compile(r"(?m)^( +)openAPIV3Schema:\n(?:\1 .*\n|[ \t]*\n)*")
_HOOK = re.compile(r"(pre|post)-(install|delete|upgrade|rollback)|test(-success)?")


class Output:
    """Most documents are the same in most settings, and each is read once."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._readings: dict[str, Reading] = {}

    def read(self, document: str) -> Reading:
        if document not in self._readings:
            files = [] if _is_unknown_hook(document) else [File("", f"{document}\n".encode())]
            self._readings[document] = read_files(files, self._namespace)
        return self._readings[document]

    def rendered(self, text: str) -> Iterator[tuple[str, Reading]]:
        """What bears on access in the output of `helm template`, with Helm's name for its template."""
        name = ""
        for document in _SEPARATOR.split(text):
            if source := _SOURCE.match(document):
                name, document = source[1].strip(), document[source.end() :]
            if not _DEFINITION.search(document) and _MATTERS.search(document):
                try:
                    yield name, self.read(document.strip("\n"))
                except RbacgenError as error:
                    yield name, Reading([], list(error.at(Location(name)).problems), [], [], [])

    def resources(self, text: str) -> Iterator[Resource]:
        for document in _SEPARATOR.split(text):
            if _DEFINITION.search(document) or "resourceAttributes" in document:
                try:
                    yield from self.read(without_schemas(document)).resources
                except RbacgenError:
                    yield from self.read(document).resources


def without_schemas(text: str) -> str:
    """A schema is nearly all of a definition, and says nothing about access."""
    return _SCHEMA.sub("", text)


def _is_unknown_hook(document: str) -> bool:
    """Helm skips such a document."""
    tops = (each.data for each in documents(document, "")) if HOOK in document else ()
    named = (mapping_at(each, "metadata", "annotations").get(HOOK) for each in tops)
    events = (event for each in named if each is not None for event in str(each).lower().split(","))
    return not all(_HOOK.fullmatch(each.strip()) for each in events)


def bare(item: Object) -> Object:
    if isinstance(item, Role):
        return replace(item, rules=())
    return replace(item, subjects=()) if isinstance(item, Binding) else item


def placed(parts: Iterable[Part], place: Callable[[int], Location]) -> Iterator[Part]:
    """With the lines of the templates, for those of the text that was read."""

    def origin(old: Origin) -> Origin:
        file, line = place(old.line)
        waivers = tuple(each._replace(file=file, line=place(each.line).line) for each in old.waivers)
        return old._replace(file=file, line=line, waivers=waivers)

    return with_origins(parts, origin)
