"""A cluster's RBAC objects and its release."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING

from rbacgen.errors import RbacgenError
from rbacgen.model.manifest import Manifest
from rbacgen.model.objects import KINDS, RBAC_GROUP
from rbacgen.model.release import Release
from rbacgen.sources.cluster.kubeconfig import Context, select

if TYPE_CHECKING:
    from rbacgen.catalogue import Catalogue
    from rbacgen.sources.cluster.api import Api


@dataclass(frozen=True, slots=True)
class Snapshot:
    name: str
    """`cluster:CONTEXT`."""
    manifests: tuple[Manifest, ...] = field(repr=False)
    release: Release | None
    """None if the server does not tell."""
    _api: Api = field(repr=False, compare=False)

    def catalogue(self) -> Catalogue:
        """Ask the cluster what it serves."""
        from rbacgen.sources.cluster.discovery import discover

        with closing(self._api):
            return discover(self._api, self.release)


def fetch(context: str | None = None, kubeconfig: str | None = None) -> Snapshot:
    """Every role, binding and ServiceAccount, with one paged list for each kind."""
    chosen = select(context, kubeconfig)
    with closing(_connect(chosen)) as api:
        release = _release(api)
        manifests = tuple(manifest for kind in KINDS for manifest in _manifests(api, kind))
    return Snapshot(f"cluster:{chosen.name}", manifests, release, api)


def _connect(context: Context) -> Api:
    try:
        from rbacgen.sources.cluster.api import Api
        from rbacgen.sources.cluster.login import log_in
    except ImportError as error:
        raise RbacgenError(
            f"reading a cluster needs the extra `cluster`, and {error.name} is not installed",
            "In rbacgen's source folder, run: pip install '.[cluster]'",
        ) from None
    return Api(log_in(context))


def _release(api: Api) -> Release | None:
    from rbacgen.sources.cluster.api import RefusalError

    try:
        version = api.get("/version", "reach the cluster")
    except RefusalError as error:
        if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return None
        raise
    # A server started with --emulated-version has the gates and APIs of that release.
    emulated = f"{version.get('emulationMajor')}.{version.get('emulationMinor')}"
    for text in (emulated, version.get("gitVersion"), f"{version.get('major')}.{version.get('minor')}"):
        with suppress(RbacgenError):
            return Release.parse(text)
    return None


def _manifests(api: Api, kind: str) -> list[Manifest]:
    root, version = ("api", "v1") if kind == "ServiceAccount" else ("apis", f"{RBAC_GROUP}/v1")
    items = api.list_all(f"/{root}/{version}/{kind.lower()}s")
    return [item | {"apiVersion": version, "kind": kind} for item in items]
