"""A loaded source, and the options for loading one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rbacgen.config import Config, load_config
from rbacgen.config.acceptances import with_acceptances
from rbacgen.errors import Diagnostic
from rbacgen.model.facts import Namespace
from rbacgen.model.objects import Object
from rbacgen.model.origin import Deployer, Origin
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting
from rbacgen.support.text import one_or_more

if TYPE_CHECKING:
    from rbacgen.catalogue import Catalogue, Resource
    from rbacgen.sources.declare.policy import Policy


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
    values: tuple[str, ...] = ()
    """Values files for `helm:` sources."""
    helm_release: str | None = None
    role_name: str = "manager-role"
    """For the markers of `go:` sources that name no role."""
    project: Path | None = None
    """The folder whose configuration applies. By default it is the working one."""
    namespace_given: bool = False
    """Whether `default_namespace` was asked for, even if it is `default`."""
    gates_project: Path | None = None
    """The folder whose configuration gives a chart its further gates, if it is not `project`."""
    install: str = ""
    """Which `[install.NAME]` of the configuration applies."""
    charts: tuple[str, ...] = ()
    """Folders with the archives of the charts that are deployed. By default, the configuration's `charts`."""
    checkout: tuple[Path, Path] | None = None
    """While a revision is read: the folder that it is unpacked in, and the top of the work tree."""

    @property
    def config(self) -> Config:
        return load_config(self.project, self.install)

    @property
    def installs(self) -> list[Options]:
        """One for each install that is meant: the one that is named, or else all of them."""
        return [replace(self, install=each.install) for each in self.config.installs]

    @property
    def chart_folders(self) -> tuple[str, ...]:
        config = self.config
        return self.charts or tuple(str(config.root / e) for e in one_or_more(config.table.get("charts", ())))

    @property
    def chosen_namespace(self) -> str | None:
        """`default_namespace`, or None if nobody asked for one."""
        return self.default_namespace if self.namespace_given or self.default_namespace != "default" else None

    @property
    def chosen_release(self) -> Release | None:
        """The release that was asked for, or else the configuration's."""
        if self.release:
            return Release.parse(self.release)
        config = self.config
        return Release.parse(config.release, config.place("release")) if config.release else None

    def judged(self, *diagnostics: Diagnostic) -> tuple[Diagnostic, ...]:
        """For a result: each once, and each doubt that the project accepts marked so."""
        return with_acceptances(diagnostics, self.config)


class Archive(NamedTuple):
    """A chart from elsewhere that a source deploys."""

    name: str
    """NAME-VERSION.tgz"""
    repository: str
    pull: str
    """The command that fetches it."""
    is_missing: bool
    deployer: Deployer


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    conditional: Rbac
    """All that it holds, in all its settings."""
    policy: Policy | None = None
    setting: Setting | None = None
    """The chosen one. None if it has no others, as plain manifests do not."""
    release: Release | None = None
    holds_builtin: bool = False
    """Whether it has a cluster's built-in roles itself, so that nothing is layered beneath it."""
    problems: tuple[Diagnostic, ...] = ()
    """What was skipped: objects that the server would refuse, and conflicts."""
    optional_problems: tuple[Diagnostic, ...] = ()
    """Those that only other settings than the configured one have. They stop nothing."""
    invalid_yaml: Callable[[], Sequence[Diagnostic]] = field(default=tuple, repr=False)
    """Where some settings give no YAML in a document that bears on no access."""
    resources: tuple[Resource, ...] = ()
    """What its CRDs define."""
    discover: Callable[[], Catalogue] | None = field(default=None, repr=False)
    diagnostics: tuple[Diagnostic, ...] = ()
    """All that there was to say about reading it."""
    had_input: bool = True
    """False for a folder with no manifests in it, and for a pipe that gave nothing."""
    from_markers: bool = False
    """Whether its roles take in the rules of other folders' markers, when these are read together."""
    create_options: tuple[tuple[str, Origin], ...] = ()
    """The values that, by their names, should decide whether it makes its accounts or its roles."""
    elsewhere: Callable[[], Rbac] | None = field(default=None, repr=False)
    """What it holds in another namespace, if its user chooses one."""
    archives: tuple[Archive, ...] = ()

    @cached_property
    def rbac(self) -> Rbac:
        """What it holds in the chosen setting."""
        return self.conditional.resolve(self.setting) if self.setting else self.conditional

    @property
    def is_cluster(self) -> bool:
        """Whether it is all of a cluster's RBAC, so that a role which it lacks does not exist."""
        return self.holds_builtin and self.policy is None

    @property
    def doubts(self) -> tuple[Diagnostic, ...]:
        """What was not read, whether or not a project accepts it."""
        return tuple(each for each in self.diagnostics if each.is_doubt)

    @property
    def profiles(self) -> dict[str, Setting]:
        """Its named settings: `default`, `all-gates` if it can vary, and a policy's own."""
        if policy := self.policy:
            dated = {name for name, each in policy.profiles.items() if each.release}
            release = self.release if policy.releases else None
            return {
                name: policy.setting(None if name in dated else release, profile=name)
                for name in policy.profile_names
            }
        space, default = self.conditional.space, self.setting or Setting()
        return {"default": default, **({"all-gates": space.all_on(default.release)} if space.gates else {})}

    @property
    def live(self) -> bool:
        return self.discover is not None

    @property
    def declared(self) -> tuple[Object, ...]:
        """All its objects, whatever their conditions."""
        return self.conditional.objects

    @cached_property
    def catalogue(self) -> Catalogue | None:
        """A cluster's own discovery, fetched on first use."""
        return self.discover() if self.discover else None

    def noting(self, *more: Diagnostic) -> Source:
        return replace(self, diagnostics=(*self.diagnostics, *more))

    def under(self, setting: Setting) -> Source:
        """The source in another of its settings."""
        if self.setting is None:
            return self
        return replace(self, setting=setting, release=setting.release or self.release)


def said_together(sources: Sequence[Source]) -> Iterator[Diagnostic]:
    """What selects namespaces in one source has not seen those of the others."""
    for source in sources:
        for said in source.diagnostics:
            is_partial = (
                said.code == "selects-namespaces"
                and len(sources) > 1
                and not _namespaces(source).issuperset(_namespaces(*sources))
            )
            yield said._replace(code="unread-deployer", severity="error") if is_partial else said


def _namespaces(*sources: Source) -> set[Namespace]:
    return {each for source in sources for each in source.conditional.namespaces}
