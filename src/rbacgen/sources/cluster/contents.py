"""What a cluster holds that bears on access, and its release."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from rbacgen.catalogue import Catalogue
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.release import Release
from rbacgen.sources.cluster.discovery import discover
from rbacgen.sources.cluster.kubectl import AT_ONCE, Document, Kubectl, KubectlError
from rbacgen.sources.read.derived import entries, mapping_at
from rbacgen.sources.read.kinds import VERSIONS
from rbacgen.sources.read.manifests import Reading, read_data
from rbacgen.sources.read.memberships import AWS_AUTH
from rbacgen.support import progress
from rbacgen.support.signals import side_by_side

_WORKLOADS = {
    "Pod": "v1",
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
}
_OTHERS = {
    "Namespace": "v1",
    "ConfigMap": "v1",
    "Group": "user.openshift.io/v1",
    "AppProject": "argoproj.io/v1alpha1",
}
_API_VERSIONS = VERSIONS | _WORKLOADS | _OTHERS


@dataclass(frozen=True, slots=True)
class Cluster:
    kubectl: Kubectl
    version: Document
    """Empty if the server does not tell."""

    @property
    def name(self) -> str:
        return self.kubectl.name

    @property
    def release(self) -> Release | None:
        version = self.version
        # A server started with --emulated-version has the gates and APIs of that release.
        emulated = f"{version.get('emulationMajor')}.{version.get('emulationMinor')}"
        for text in (emulated, version.get("gitVersion"), f"{version.get('major')}.{version.get('minor')}"):
            with suppress(RbacgenError):
                return Release.parse(text)
        return None

    def catalogue(self) -> Catalogue:
        """Ask the cluster what it serves."""
        return discover(self.kubectl, self.release)

    def read(self, facts: Container[str] = _API_VERSIONS) -> Reading:
        """All its RBAC, and what the user may see of the kinds in `facts`."""
        kinds = [kind for kind in _API_VERSIONS if kind in VERSIONS or kind in facts]
        found = dict(zip(kinds, side_by_side(self._objects, kinds, AT_ONCE), strict=True))
        forbidden = [kind for kind in kinds if found[kind] is None]
        said = filter(None, map(self._without, forbidden))
        # Some of the workloads would pass for all of them.
        if not _WORKLOADS.keys().isdisjoint(forbidden):
            found |= dict.fromkeys(_WORKLOADS)
        reading = read_data(chain.from_iterable(filter(None, found.values())), self.name)
        return reading._replace(notes=[*reading.notes, *dict.fromkeys(said)])

    def _objects(self, kind: str) -> list[Document] | None:
        """None if they are forbidden."""
        version = _API_VERSIONS[kind]
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        try:
            if kind == "ConfigMap":
                path = f"{root}/namespaces/{AWS_AUTH.namespace}/configmaps/{AWS_AUTH.name}"
                return [self.kubectl.get(path, f"get {AWS_AUTH}")]
            items = self.kubectl.items(f"{root}/{kind.lower()}s")
            return [_lean(item) | {"apiVersion": version, "kind": kind} for item in items]
        except KubectlError as error:
            if kind in VERSIONS or error.reason not in ("Forbidden", "NotFound"):
                raise
            return None if error.reason == "Forbidden" else []

    def _without(self, kind: str) -> Diagnostic | None:
        """What follows from a forbidden kind. A server forbids also what it does not have."""
        place = Location(self.name)
        if kind in _WORKLOADS or kind == "Namespace":
            message = (
                "namespaces may not be listed, so each counts as having no labels"
                if kind == "Namespace"
                else "not all workloads may be listed, so any account of a namespace may be running there"
            )
            return Diagnostic(message, "", place, code="forbidden-kind", severity="note")
        if kind == "ConfigMap":
            is_there, about, need = "-eks-" in str(self.version.get("gitVersion")), str(AWS_AUTH), "get it"
        else:
            is_there, about, need = self._serves(kind), f"{kind}/*", "list them"
        code = "unread-projects" if kind == "AppProject" else "unread-members"
        remedy = f"Use credentials that may {need}."
        return Diagnostic("reading this is forbidden", remedy, place, about, code) if is_there else None

    def _serves(self, kind: str) -> bool:
        try:
            served = self.kubectl.get(f"/apis/{_API_VERSIONS[kind]}", "discover the API")
        except KubectlError as error:
            return error.reason != "NotFound"
        return any(mapping_at(each).get("kind") == kind for each in entries(served.get("resources")))


def fetch(context: str | None = None, kubeconfig: str | None = None) -> Cluster:
    """Log in. Only this first request has the terminal, so that a login asks once."""
    kubectl = Kubectl.of(context, kubeconfig)
    try:
        with progress.hidden():
            return Cluster(kubectl, kubectl.get("/version", "reach the cluster", may_prompt=True))
    except KubectlError as error:
        if error.reason not in ("Forbidden", "NotFound"):
            raise
        return Cluster(kubectl, {})


def _lean(item: Document) -> Document:
    """Without the two fields that are most of a pod's size."""
    item.pop("status", None)
    if isinstance(metadata := item.get("metadata"), dict):
        metadata.pop("managedFields", None)
    return item
