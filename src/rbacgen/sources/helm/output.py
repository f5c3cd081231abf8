"""What Helm rendered, as objects that point at their templates."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from rbacgen.catalogue import Resource
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.origin import Origin
from rbacgen.model.parts import with_origins
from rbacgen.sources.helm.scratch import unmarked
from rbacgen.sources.read.manifests import File, Reading, read_files

MENTIONS_RBAC = re.compile(
    r"rbac\.authorization|authorization\.openshift|kind\W+ServiceAccount|\A\s*ServiceAccount\s*\Z"
    r"|ClusterServiceVersion|(?m:^kind\W+(Cluster)?Role)"
)
_SEPARATOR = re.compile(r"(?m)^---")
_SOURCE = re.compile(r"\s*# Source: (.*)\n")
_DEFINITION = re.compile(r"""(?m)^kind: ["']?CustomResourceDefinition""")
_SCHEMA = re.compile(r"(?m)^( +)openAPIV3Schema:\n(?:\1 .*\n|[ \t]*\n)*")


class Output:
    """Most documents are the same in most settings, and each is read once."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._readings: dict[str, Reading] = {}
        self._placed: dict[tuple[str, str], list[tuple[int, Reading]]] = {}

    def traced(self, file: str, parts: Iterable[str]) -> list[tuple[int, Reading]]:
        """The documents of one template, each with its first line, from a copy whose lines are marked."""
        for part in (parts := list(parts)):
            if (file, part) not in self._placed:
                self._placed[file, part] = list(self._traced(file, part))
        return [reading for part in parts for reading in self._placed[file, part]]

    def plain(self, text: str) -> Iterator[tuple[str, Reading]]:
        """The RBAC in the output of `helm template`, with Helm's name for the template of each."""
        name = ""
        for document in _SEPARATOR.split(text):
            if source := _SOURCE.match(document):
                name, document = source[1].strip(), document[source.end() :]
            if not _DEFINITION.search(document) and MENTIONS_RBAC.search(document):
                try:
                    yield name, self._read(document.strip())
                except RbacgenError as error:
                    raise error.at(Location(name)) from None

    def resources(self, text: str) -> Iterator[Resource]:
        for document in filter(_DEFINITION.search, _SEPARATOR.split(text)):
            # A schema is nearly all of a definition, and says nothing about access.
            try:
                yield from self._read(_SCHEMA.sub("", document)).resources
            except RbacgenError:
                yield from self._read(document).resources

    def _traced(self, file: str, part: str) -> Iterator[tuple[int, Reading]]:
        text, lines = unmarked(part)
        before = 0
        for document in _SEPARATOR.split(text):
            first = before + document.count("\n", 0, len(document) - len(document.lstrip()))
            before += document.count("\n")

            def place(line: int, first: int = first) -> Location:
                return Location(file, lines[min(first + max(line, 1), len(lines)) - 1])

            if document.strip() and not _DEFINITION.search(document):
                try:
                    yield place(1).line, _moved(self._read(document.strip()), place)
                except RbacgenError as error:
                    raise RbacgenError.of(_said_at(error.problems, place)) from None

    def _read(self, document: str) -> Reading:
        if document not in self._readings:
            self._readings[document] = read_files([File("", f"{document}\n".encode())], self._namespace)
        return self._readings[document]


def _said_at(said: Iterable[Diagnostic], place: Callable[[int], Location]) -> list[Diagnostic]:
    return [
        each._replace(place=place(each.place.line if each.place else 1))
        for each in said
        if each.code != "unrendered-template"
    ]


def _moved(reading: Reading, place: Callable[[int], Location]) -> Reading:
    def origin(old: Origin) -> Origin:
        file, line = place(old.line)
        waivers = tuple(each._replace(file=file, line=place(each.line).line) for each in old.waivers)
        return old._replace(file=file, line=line, waivers=waivers)

    return reading._replace(
        objects=list(with_origins(reading.objects, origin)),
        problems=_said_at(reading.problems, place),
        notes=_said_at(reading.notes, place),
        facts=list(with_origins(reading.facts, origin)),
    )
