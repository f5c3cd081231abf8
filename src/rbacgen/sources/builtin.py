"""The built-in policy: the roles and bindings that an API server makes by itself."""

from __future__ import annotations

from functools import cache, lru_cache
from importlib import import_module

from rbacgen.errors import Diagnostic
from rbacgen.model.objects import CLUSTER_KINDS
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import DEFAULT_RELEASE, Release
from rbacgen.model.settings import Setting
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.layers import as_builtin

# Fewer than any release's built-in policy has, and more than any add-on brings.
_FEWEST_SYSTEM_NAMES = 20


def builtin_policy() -> Policy:
    policy: Policy = import_module("rbacgen.bootstrap").policy
    return policy


@cache
def builtin_rbac() -> Rbac:
    """In all its settings, as the layer beneath a source."""
    return builtin_policy().conditional.with_origins(as_builtin)


def builtin_release(release: Release | None) -> Release:
    """The bundled release that stands in for one."""
    first, last = builtin_policy().releases[0], builtin_policy().releases[-1]
    return DEFAULT_RELEASE if release is None else max(first, min(release, last))


def release_doubts(release: Release | None) -> tuple[Diagnostic, ...]:
    return (doubt,) if (doubt := unknown_release(release)) else ()


def unknown_release(release: Release | None) -> Diagnostic | None:
    """The doubt that a release brings if there is no data for it."""
    releases = builtin_policy().releases
    if release is None or release in releases:
        return None
    return Diagnostic(
        f"there is no data for {release}: the bundled data is for {releases[0]} to {releases[-1]}; "
        f"that of {builtin_release(release)} stands in for {release}",
        "Choose one of those releases, or use a dump of such a cluster.",
        code="unknown-release",
    )


@lru_cache(maxsize=64)
def builtin_objects(setting: Setting) -> Rbac:
    return builtin_rbac().resolve(setting)


def holds_builtin(rbac: Rbac) -> bool:
    """Whether manifests hold most built-in ClusterRoles and their bindings, as a cluster's dump does."""
    if sum(key.name.startswith("system:") for key in rbac.object_keys) < _FEWEST_SYSTEM_NAMES:
        return False
    built_in = builtin_objects(builtin_policy().setting())
    present = ([item.key in rbac for item in built_in if item.kind == kind] for kind in CLUSTER_KINDS)
    return all(2 * sum(found) > len(found) for found in present)
