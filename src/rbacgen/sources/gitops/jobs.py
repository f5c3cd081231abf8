"""Following one deployer: the manifests that it gives, what it looks up, and what stays unread."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from rbacgen.errors import Diagnostic, Location, Place, RbacgenError, digest_of
from rbacgen.model.objects import Key
from rbacgen.model.origin import Deployer
from rbacgen.model.release import Release
from rbacgen.sources.gitops.repository import Repository, shown, text_of
from rbacgen.sources.read.convert import key_of
from rbacgen.sources.read.deployers import UNREAD_DEPLOYER, content_of
from rbacgen.sources.read.derived import derived, entries, mapping_at
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.kinds import unwrapped
from rbacgen.sources.source import Archive, Options

MAX_DEPLOYERS = 20_000
ENCRYPTED = "ENC[AES256_GCM"
STAND_IN = "unknown-to-rbacgen"
"""It takes the place of a value that is not known, and is a valid name."""
_WITHOUT_NAMESPACE = ("ClusterRole", "ClusterRoleBinding", "Namespace", "CustomResourceDefinition")


@dataclass(eq=False)
class Manifest:
    data: Mapping[str, Any]
    file: str
    unknown: dict[str, object] = field(default_factory=dict)
    """What each value that is not known is called, with what stands in the files for it."""

    @property
    def kind(self) -> str:
        return text(self.data, "kind")

    @property
    def group(self) -> str:
        return text(self.data, "apiVersion").partition("/")[0]

    @cached_property
    def key(self) -> Key:
        return key_of(self.kind, self.data, "")

    @property
    def spec(self) -> Mapping[str, Any]:
        return mapping_at(self.data, "spec")

    def place(self, *path: str) -> Location:
        """Where a field stands, or else the nearest that holds it."""
        data, line = self.data, getattr(self.data, "line", 0)
        for step in path:
            data, line = mapping_at(data, step), getattr(data, "lines", {}).get(step, line)
        return Location(self.file, line)

    def value(self, name: str) -> str | None:
        """Of a ConfigMap or a Secret."""
        if name in mapping_at(self.data, "stringData"):
            return text(self.data, "stringData", name)
        value = text(self.data, "data", name) if name in mapping_at(self.data, "data") else None
        if value and self.kind == "Secret" and ENCRYPTED not in value:
            with suppress(ValueError):
                return base64.b64decode(value).decode(errors="replace")
        return value

    def add_metadata(self, metadata: Mapping[str, Any]) -> None:
        """Labels and annotations, which replace its own."""
        for name in ("labels", "annotations"):
            if more := mapping_at(metadata, name):
                self._set_metadata(name, {**mapping_at(self.data, "metadata", name), **more})

    def place_in(self, namespace: str) -> Manifest:
        """It goes to that namespace if it names none."""
        if namespace and self.kind not in _WITHOUT_NAMESPACE and not text(self.data, "metadata", "namespace"):
            self._set_metadata("namespace", namespace)
        return self

    def _set_metadata(self, name: str, value: object) -> None:
        if metadata := mapping_at(self.data, "metadata"):
            self.data = derived(
                self.data, {**self.data, "metadata": derived(metadata, {**metadata, name: value})}
            )
            self.__dict__.pop("key", None)


class UnreadError(Exception):
    """A deployer, or one source of it, cannot be followed. `pinned` is more that its digest covers."""

    def __init__(self, message: str, remedy: str, place: Place, pinned: object = None) -> None:
        self.message, self.remedy, self.place, self.pinned = message, remedy, place, pinned


@dataclass
class World:
    """What all the jobs of one source share."""

    options: Options
    repository: Repository
    scratch: Path
    release: Release
    objects: dict[Key, Manifest] = field(default_factory=dict)
    """All that is deployed so far."""
    api_versions: frozenset[str] = frozenset()
    """What the cluster is known to serve beside Kubernetes' own."""
    charts: dict[Path, dict[str, bytes]] = field(default_factory=dict)

    @property
    def kube_version(self) -> str:
        return f"{self.release}.0"

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))


@dataclass(eq=False)
class Job:
    world: World
    deployer: Manifest
    parent: Job | None = None
    manifests: list[Manifest] = field(default_factory=list)
    inputs: list[Manifest] = field(default_factory=list)
    """The other objects that it took something from."""
    archives: list[Archive] = field(default_factory=list)
    asked_apis: set[str] = field(default_factory=set)
    """The APIs that its charts ask for, and that the cluster was not known to serve."""
    discovered: list[tuple[Path, Place]] = field(default_factory=list)
    """The folders for which Argo CD is left to find the tool."""
    account: tuple[str, str] | None = None
    cluster: str = ""
    """Where it deploys to, if it names a cluster."""
    _doubts: list[Diagnostic] = field(default_factory=list)

    @property
    def repository(self) -> Repository:
        return self.world.repository

    @property
    def name(self) -> str:
        """Empty for the job that reads what the source names."""
        return str(self.deployer.key) if self.deployer.kind else ""

    @property
    def origin(self) -> Deployer:
        return Deployer(self.name, *self.deployer.place(), self.account)

    @property
    def knows_secrets(self) -> bool:
        """Whether it, or a deployer above it, took something from a Secret that is in plain text."""
        secrets = (each for each in self.inputs if each.kind == "Secret")
        is_plain = any(
            ENCRYPTED not in str(value)
            for each in secrets
            for field in ("data", "stringData")
            for value in mapping_at(each.data, field).values()
        )
        return is_plain or bool(self.parent and self.parent.knows_secrets)

    def find(self, kind: str, name: str, namespace: str = "") -> Manifest | None:
        """An object that it refers to. A Kustomization may itself deploy what it takes values from."""
        key = Key(kind, namespace or self.deployer.key.namespace, name)
        found = self.world.objects.get(key) or next(
            (each for each in self.manifests if each.key == key), None
        )
        if found and found not in self.inputs:
            self.inputs.append(found)
        return found

    def doubt(
        self, message: str, remedy: str, place: Place, pinned: object, code: str = UNREAD_DEPLOYER
    ) -> None:
        """For a part that is not read. `pinned` is all that decides that part."""
        self._doubts.append(Diagnostic(message, remedy, place, self.name, code, digest=digest_of(pinned)))

    def give_up(self, unread: UnreadError) -> None:
        contents = [content_of(each.data) for each in (self.deployer, *self.inputs)]
        self.doubt(unread.message, unread.remedy, unread.place, [contents, unread.pinned])

    def doubts(self) -> Iterator[Diagnostic]:
        # What an unknown value does may change with the chart.
        charts = [each.name for each in self.archives]
        for each in self._doubts:
            is_unread = each.code == UNREAD_DEPLOYER
            yield each._replace(digest=digest_of([each.digest, charts])) if is_unread else each


def text(data: object, *path: str) -> str:
    """A scalar as text. It is empty for anything else."""
    value = mapping_at(data, *path[:-1]).get(path[-1])
    if isinstance(value, bool):
        return json.dumps(value)
    return "" if value is None or isinstance(value, dict | list) else str(value)


def mappings(data: object, *path: str) -> list[Mapping[str, Any]]:
    return [each for each in entries(mapping_at(data, *path[:-1]).get(path[-1])) if isinstance(each, dict)]


def texts(data: object, *path: str) -> list[str]:
    return [str(each) for each in entries(mapping_at(data, *path[:-1]).get(path[-1]))]


def manifests_of(files: Iterable[Path]) -> Iterator[Manifest]:
    for file in files:
        for document in documents(text_of(file), name := shown(file)):
            if doubts := [each._replace(code="bad-input") for each in document.notes if each.is_doubt]:
                raise RbacgenError.of(doubts)
            yield from (Manifest(each, name) for each in unwrapped(document.data, name))


def values_in(content: str, place: Place) -> dict[str, Any]:
    """The mapping in a YAML text. An error does not quote the text, which may be a secret."""
    try:
        found = [each.data for each in documents(content, place.file)]
    except RbacgenError:
        found = [content]
    if not all(isinstance(each, dict | None) for each in found):
        raise RbacgenError("these values are not a YAML mapping", "Correct them.", place)
    return dict(mapping_at(found[0])) if found else {}


def merged(base: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """As Helm merges files of values."""
    result = dict(base)
    for key, value in more.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result
