"""Pick the RBAC objects out of manifests of any kind, and gather all that is wrong with them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec

from rbacgen.catalogue.crds import crd_resources, faulty_fields
from rbacgen.catalogue.resource import Resource
from rbacgen.errors import Diagnostic, Location, RbacgenError, digest_of, where
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.facts import Fact, Membership, Namespace
from rbacgen.model.gates import Gate
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import KINDS, Object
from rbacgen.model.origin import Origin
from rbacgen.model.parts import narrowed
from rbacgen.model.validation import problems
from rbacgen.sources.read import kustomizations, olm, openshift, typed, unrendered
from rbacgen.sources.read.convert import (
    group_faults,
    is_from_server,
    key_of,
    namespace_of,
    origin_of,
    to_object,
)
from rbacgen.sources.read.deployers import UnreadDeployers
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.documents import BARE_LETTERS, LimitError, documents
from rbacgen.sources.read.json_lists import list_items
from rbacgen.sources.read.kinds import BETA, CURRENT, VERSIONS, is_one_page, type_fault, unwrapped
from rbacgen.sources.read.made_bindings import Maker, makes_bindings
from rbacgen.sources.read.memberships import memberships_of
from rbacgen.sources.read.nested import unread_rbac
from rbacgen.sources.read.projects import projects_of
from rbacgen.sources.read.proxies import proxy_resources
from rbacgen.sources.read.shapes import line_at, shape_problems
from rbacgen.sources.read.workloads import workloads_of
from rbacgen.support.disk import decode
from rbacgen.support.text import listed

TOLERATED = frozenset({"bare-letter", "old-api-version"})
"""The codes of input that is read as it was meant, although it could not be applied."""

_OF_A_FILE = ("skipped-file", "ignored-document", "partial-list", "unrendered-template")
_LARGE = 1 << 20
_AUTOMOUNT = "automountServiceAccountToken"
_MENTIONS_RBAC = re.compile(
    r"rbac\.authorization|kind\W{1,80}(ServiceAccount|(Cluster)?Role(Binding)?)\b|\bverbs\W{0,80}:"
)
_JSON_START = re.compile(r"\s*\{")


class File(NamedTuple):
    name: str
    data: bytes
    inside: str = ""
    """Its path below the folder, if it was only found in one, where not every file need be a manifest."""


class Reading(NamedTuple):
    objects: list[Object]
    problems: list[Diagnostic]
    """Objects that the server would refuse, which are left out, and conflicts, where the later one stays."""
    notes: list[Diagnostic]
    """Some are doubts."""
    resources: list[Resource]
    """What the CRDs among the manifests define."""
    facts: list[Fact]
    gates: tuple[Gate, ...] = ()
    """Those that the objects' conditions name: OLM's install modes."""


def read_files(files: Iterable[File], default_namespace: str = "default") -> Reading:
    """A file that cannot be parsed is an error, since nobody can tell what it would have granted."""
    reader = Reader(default_namespace)
    unparsable = [problem for file in files for problem in reader.add_file(file)]
    return reader.reading(unparsable)


def read_data(
    manifests: Iterable[Mapping[str, Any]], name: str, default_namespace: str = "default"
) -> Reading:
    """Read manifests that are already parsed."""
    reader = Reader(default_namespace)
    for manifest in manifests:
        reader.add(manifest, name)
    return reader.reading()


def conflict(earlier: Object, later: Object) -> Diagnostic:
    message = f"it is defined twice, differently; the other is at {where(earlier.origin)}"
    remedy = "Remove or rename one, or read only one of the files."
    return Diagnostic(
        message, remedy, later.origin, str(later.key), "defined-twice", digest=digest_of(to_manifest(earlier))
    )


def _digest_of_file(data: bytes, text: str) -> str:
    """Whatever its encoding and line ends. A dump is taken as it stands, which is much faster."""
    return digest_of(text.replace("\r\n", "\n") if len(text) < _LARGE else hashlib.sha256(data).hexdigest())


class Reader:
    def __init__(self, default_namespace: str) -> None:
        self._namespace = default_namespace
        self._objects: dict[tuple[str, str, str], Object] = {}
        self._found = Reading([], [], [], [], [])
        self._kustomizations: dict[str, Mapping[str, Any]] = {}
        self._with_rbac: list[str] = []
        self._implied: list[tuple[Mapping[str, Any], str]] = []
        self._makers: list[tuple[Mapping[str, Any], str]] = []
        self._crds: list[tuple[str, list[str], Origin]] = []
        self._deployers = UnreadDeployers()
        self._digests: dict[str, str] = {}
        self._seen = 0
        self._in_template = False
        self._gates: set[Gate] = set()
        self._condition: Condition = ALWAYS
        self._may_have_placeholders = True

    def reading(self, unparsable: Iterable[Diagnostic] = ()) -> Reading:
        self._may_have_placeholders = True
        self._add_made()
        # OLM makes an account only if there is none.
        for account, file in self._implied:
            if key_of(account["kind"], account, self._namespace) not in self._objects:
                self.add(account, file)
        doubts = kustomizations.unapplied(self._kustomizations, self._digests, self._with_rbac)
        said = [*self._found.notes, *self._deployers.doubts(), *doubts, *self._incomplete_crds()]
        notes = unrendered.by_chart(map(self._with_digest, said), self._digests)
        if unparsable:
            raise RbacgenError.of(unrendered.by_chart([*unparsable, *self._found.problems], self._digests))
        charts = [each for each in notes if each.code == "unrendered-template"]
        if charts and not (self._seen or self._found.resources):
            raise RbacgenError.of(charts)
        objects = list(self._objects.values())
        return self._found._replace(objects=objects, notes=notes, gates=tuple(sorted(self._gates, key=str)))

    def _add_made(self) -> None:
        """It needs all the namespaces."""
        namespaces = [each for each in self._found.facts if isinstance(each, Namespace)]
        for maker, file in self._makers:
            for each in Maker(maker, file, namespaces).made():
                if isinstance(each, Diagnostic):
                    self._found.notes.append(each)
                elif each["kind"] in ("ServiceAccount", "ClusterRole"):
                    self._implied.append((each, file))
                else:
                    self.add(each, file)

    def _with_digest(self, said: Diagnostic) -> Diagnostic:
        """A doubt about a file as a whole is pinned by that file."""
        is_of_file = said.code in _OF_A_FILE
        return (
            said._replace(digest=self._digests.get(said.place.file, ""))
            if said.place and is_of_file
            else said
        )

    def _incomplete_crds(self) -> Iterator[Diagnostic]:
        """One that has a complete namesake is a patch of it, as kubebuilder writes them."""
        complete = {name for name, faulty, _ in self._crds if not faulty}
        for name, faulty, origin in self._crds:
            if faulty and name not in complete:
                message = f"it defines no resource, for want of a valid {listed(faulty)}"
                key, remedy = f"CustomResourceDefinition/{name}", "Complete it, or leave it out."
                yield Diagnostic(message, remedy, origin, key, "incomplete-crd", "note")

    def add_file(self, file: File) -> list[Diagnostic]:
        """Returns what kept the file from being parsed."""
        text, found = decode(file.data), self._found
        seen_before, sound_until = self._seen, len(found.problems)
        self._digests[file.name] = _digest_of_file(file.data, text)
        if self._deployers.add_file(file.name, file.inside or PurePath(file.name).name, text):
            return []
        # One character is found many times faster than two.
        self._may_have_placeholders = "$" in text and "${" in text
        try:
            if not (is_dump := self._add_json_list(file, text)):
                self._add_text(text, file.name)
        except RbacgenError as error:
            problem = error.problems[0]
            if file.inside and self._seen == seen_before and not _MENTIONS_RBAC.search(text):
                message = f"skipped, as {problem.message}"
                found.notes.append(Diagnostic(message, "", problem.place, "", "skipped-file"))
                return []
            return [
                problem
                if isinstance(error, LimitError)
                else unrendered.as_template_fault(problem, text, file.name)
            ]
        if self._seen == seen_before:
            return []
        self._with_rbac.append(file.name)
        if not is_dump and (action := unrendered.helm_action(text, file.name)):
            faults = found.problems[sound_until:]
            found.problems[sound_until:] = [
                each._replace(
                    remedy=f"{each.remedy}\nThis looks like a Helm template. {unrendered.HELM_REMEDY}"
                )
                for each in faults
            ]
            if unrendered.has_templated_name(text):
                message = "this looks like an unrendered Helm template"
                found.notes.append(
                    Diagnostic(message, unrendered.HELM_REMEDY, action, "", "unrendered-template")
                )
        if "\ufffd" in text:
            message = "this line is not UTF-8; as in kubectl, its odd bytes are read as U+FFFD"
            place = unrendered.place_of(re.search("\ufffd", text), file.name)
            found.notes.append(Diagnostic(message, "Save the file as UTF-8.", place, "", "not-utf-8", "note"))
        return []

    def _add_text(self, text: str, file: str, first_line: int = 1) -> None:
        for document in documents(text, file, first_line):
            seen = self._seen
            self.add(document.data, file)
            if is_one_page(document.data):
                message, remedy = (
                    "this is one page of a longer list",
                    "Dump it with kubectl get, which reads all.",
                )
                place = origin_of(mapping_at(document.data, "metadata"), file)
                self._found.notes.append(Diagnostic(message, remedy, place, "", "partial-list"))
            # After a forgotten `---`, another kind may have overwritten an RBAC object.
            matters = self._seen > seen or any(each.code == "repeated-kind" for each in document.notes)
            self._found.notes.extend(each for each in document.notes if matters or each.is_doubt)

    def _add_json_list(self, file: File, text: str) -> bool:
        """Takes the sound objects of a dump as they come, and looks closely at all else."""
        if not _JSON_START.match(text):
            return False
        items = list_items(file.data if text.isascii() and len(text) == len(file.data) else text.encode())
        for manifest, line, lines, raw in items or ():
            if manifest and manifest.api_version == VERSIONS[type(manifest).__name__]:
                item = to_object(manifest, Origin(file.name, line), lines, self._namespace)
                if not (
                    problems(item)
                    or (isinstance(manifest, typed.RoleBinding) and group_faults(manifest))
                    or (self._may_have_placeholders and not is_from_server(manifest))
                ):
                    self._seen += 1
                    self._keep(item)
                    continue
            self._add_text(bytes(raw).decode(), file.name, line)
        return items is not None

    def add(self, data: object, file: str) -> None:
        for manifest in unwrapped(data, file):
            kind, version = manifest.get("kind"), manifest.get("apiVersion")
            if kind in KINDS and (
                version == VERSIONS[kind] or (version == BETA and kind != "ServiceAccount")
            ):
                self._add_object(kind, manifest, file)
            elif kind in KINDS and version == openshift.AUTHORIZATION and kind != "ServiceAccount":
                self._add_object(kind, openshift.as_kubernetes(manifest), file)
            elif fault := type_fault(manifest):
                self._seen += 1
                key = str(key_of(str(kind), manifest, self._namespace)) if kind else ""
                self._found.problems.append(
                    Diagnostic(
                        *fault, origin_of(manifest, file), key, "invalid-object", digest=digest_of(manifest)
                    )
                )
            else:
                self._add_other(kind, str(version).partition("/")[0], manifest, file)

    def _add_other(self, kind: object, group: str, manifest: Mapping[str, Any], file: str) -> None:
        parts: Iterable[object] = ()
        if kind == "CustomResourceDefinition":
            self._found.resources.extend(crd_resources(manifest))
            name = str(mapping_at(manifest, "metadata").get("name", ""))
            self._crds.append((name, faulty_fields(manifest), origin_of(manifest, file)))
        elif (
            PurePath(file).name.rpartition(":")[2] in kustomizations.KUSTOMIZATION_NAMES
            and kind in (None, "Kustomization", "Component")
            and "spec" not in manifest
        ):
            self._kustomizations[file] = manifest
        elif kind == "Template" and group in ("template.openshift.io", "v1") and "objects" in manifest:
            parts = openshift.processed(manifest, file, self._namespace)
        elif kind == "ClusterServiceVersion" and group == "operators.coreos.com":
            self._add_operator(manifest, file)
        elif kind == "Namespace" and group == "v1":
            self._found.facts.append(namespace_of(manifest, file))
        elif makes_bindings(kind, group, manifest):
            self._makers.append((manifest, file))
        elif not self._deployers.add(kind, group, manifest, file):
            self._found.notes.extend(filter(None, [unread_rbac(manifest, file)]))
            self._found.facts.extend(workloads_of(manifest, file, self._namespace))
            self._found.resources.extend(proxy_resources(manifest))
            self._found.facts.extend(projects_of(manifest, file, self._namespace))
            parts = memberships_of(manifest, file)
        for part in parts:
            if isinstance(part, Diagnostic):
                self._found.notes.append(part)
            elif isinstance(part, Membership):
                self._found.facts.append(part)
            else:
                self._in_template = True
                self.add(part, file)
                self._in_template = False

    def _add_operator(self, csv: Mapping[str, Any], file: str) -> None:
        self._gates.update(olm.gates_of(csv))
        for manifest, condition in olm.installed(csv, self._namespace):
            if manifest["kind"] == "ServiceAccount":
                self._implied.append((manifest, file))
            else:
                self._condition = condition
                self.add(manifest, file)
                self._condition = ALWAYS

    def _add_object(self, kind: str, manifest: Mapping[str, Any], file: str) -> None:
        self._seen += 1
        if isinstance(manifest, dict) and manifest.get(_AUTOMOUNT) in BARE_LETTERS:
            manifest[_AUTOMOUNT] = manifest[_AUTOMOUNT].lower() == "y"
        item, faults = self._checked(kind, manifest, file)
        # What a server has stored is a real name, however it looks.
        is_stored = any(map(mapping_at(manifest, "metadata").get, ("uid", "resourceVersion")))
        unfilled = self._may_have_placeholders and not is_stored and unrendered.unfilled(manifest, file)
        if unfilled and item and not (faults or self._in_template):
            # The server would store it as it stands.
            self._found.notes.append(
                unfilled._replace(object=str(item.key), digest=digest_of(unfilled.message))
            )
            unfilled = None
        for fault in [unfilled] if unfilled else faults:
            key = str(key_of(kind, manifest, self._namespace))
            code = "invalid-object" if fault.code == "bad-input" else fault.code
            self._found.problems.append(fault._replace(object=key, code=code, digest=digest_of(manifest)))
        # One that is valid in spite of its placeholder stays, so that what it grants is still seen.
        if item is None or faults:
            return
        if manifest["apiVersion"] == BETA:
            message, remedy = (
                "it is read as v1; no server since 1.22 takes v1beta1",
                f"Write apiVersion: {CURRENT}.",
            )
            self._found.notes.append(
                Diagnostic(message, remedy, item.origin, str(item.key), "old-api-version", "note")
            )
        self._keep(narrowed(item, self._condition))

    def _checked(
        self, kind: str, manifest: Mapping[str, Any], file: str
    ) -> tuple[Object | None, list[Diagnostic]]:
        origin = origin_of(manifest, file)
        try:
            shaped = msgspec.convert(manifest, typed.BY_KIND[kind])
        except msgspec.ValidationError as error:
            return None, shape_problems(kind, manifest, file) or [
                Diagnostic(str(error), "Correct it.", origin)
            ]
        lines = [
            getattr(each, "line", origin.line)
            for each in manifest.get("subjects") or manifest.get("rules") or ()
        ]
        item = to_object(shaped, origin, lines, self._namespace)
        faults = problems(item)
        if isinstance(shaped, typed.RoleBinding):
            for message, remedy, path in group_faults(shaped):
                faults.append(Diagnostic(message, remedy, Location(file, line_at(manifest, path))))
        return item, faults

    def _keep(self, item: Object) -> None:
        key = (item.kind, item.namespace, item.name)
        earlier = self._objects.setdefault(key, item)
        if earlier is not item and earlier != item:
            self._found.problems.append(conflict(earlier, item))
            self._objects[key] = item
