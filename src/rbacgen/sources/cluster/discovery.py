"""A cluster's own account of what it serves, as a catalogue."""

from __future__ import annotations

from urllib.parse import quote

from rbacgen.catalogue import Catalogue, bundled, nearest_bundled
from rbacgen.catalogue.discovery import served_resources
from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release
from rbacgen.sources.cluster.kubectl import AT_ONCE, Document, Kubectl
from rbacgen.support.signals import side_by_side

_PURPOSE = "discover the API"


def discover(kubectl: Kubectl, release: Release | None) -> Catalogue:
    release = release or nearest_bundled(None)

    def ask(version: str) -> Document | None:
        try:
            answer = kubectl.get(f"/apis/{quote(version)}", _PURPOSE)
        except RbacgenError:
            return None
        return answer | {"groupVersion": version} if answer.get("resources") else None

    try:
        core = kubectl.get("/api/v1", _PURPOSE)
        groups = kubectl.get("/apis", _PURPOSE)["groups"] or ()
        versions = [str(version["groupVersion"]) for group in groups for version in group["versions"]]
        answers = dict(zip(versions, side_by_side(ask, versions, AT_ONCE), strict=True))
        served = served_resources([core, *filter(None, answers.values())])
    except (AttributeError, KeyError, TypeError):
        raise RbacgenError(
            "the cluster's discovery is not that of a Kubernetes API server",
            "Check that `kubectl api-resources` works with this context.",
        ) from None
    silent = frozenset(version.partition("/")[0] for version, answer in answers.items() if answer is None)
    known = [each for each in bundled(release).resources if each.group in silent and each.served]
    return Catalogue(release, (*served, *known), silent=silent)
