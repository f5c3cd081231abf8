"""A loaded source, and the options for loading one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.errors import Problem
from rbacgen.model.objects import Object, Rbac
from rbacgen.model.release import Release
from rbacgen.model.resolve import resolve
from rbacgen.model.settings import Setting

if TYPE_CHECKING:
    from rbacgen.catalogue import Catalogue, Resource
    from rbacgen.declare.policy import Policy


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Options:
    """What the command line's shared flags say."""

    release: str | None = None
    feature_gates: str = ""
    default_namespace: str = "default"
    skip_invalid: bool = False
    keep_problems: bool = False
    """Like `skip_invalid` without its warnings, for a caller that reports `Source.problems` itself."""
    no_builtin: bool = False
    kubeconfig: str | None = None
    note: Callable[[str], None] = _ignore
    """Receives each warning and note."""

    @property
    def chosen_release(self) -> Release | None:
        return Release.parse(self.release) if self.release else None

    def quiet(self) -> Options:
        """For a second look at the same sources, whose notes have been heard."""
        return replace(self, note=_ignore)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    rbac: Rbac
    policy: Policy | None = None
    setting: Setting | None = None
    release: Release | None = None
    holds_bootstrap: bool = False
    """Whether it has a cluster's built-in roles itself, so that nothing is layered beneath it."""
    problems: tuple[Problem, ...] = ()
    """What was skipped: objects that the server would refuse, and conflicts."""
    resources: tuple[Resource, ...] = ()
    """What its CRDs define."""
    discover: Callable[[], Catalogue] | None = field(default=None, repr=False)

    @property
    def live(self) -> bool:
        return self.discover is not None

    @property
    def declared(self) -> tuple[Object, ...]:
        """All its objects, whatever their conditions."""
        return self.policy.objects if self.policy else self.rbac.objects

    @cached_property
    def catalogue(self) -> Catalogue | None:
        """A cluster's own discovery, fetched on first use."""
        return self.discover() if self.discover else None

    def under(self, setting: Setting) -> Source:
        """A Python policy in another setting. Any other source has only one."""
        if self.policy is None:
            return self
        rbac = resolve(self.policy.objects, setting)
        return replace(self, rbac=rbac, setting=setting, release=setting.release or self.release)
