"""Sources as a cluster would hold them: together, and on top of the built-in policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.errors import Diagnostic, RbacgenError, short_path
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.objects import Key, Object, Role, Rule
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, by_any_name, parse_feature_gates
from rbacgen.sources.builtin import (
    builtin_objects,
    builtin_policy,
    builtin_rbac,
    builtin_release,
    release_doubts,
)
from rbacgen.sources.loading import default_specs, load_all
from rbacgen.sources.policies import PolicyAt
from rbacgen.sources.source import Options, Source, said_together

if TYPE_CHECKING:
    from rbacgen.access.authorizer import Authorizer, Identity
    from rbacgen.access.grants import BoundSubject, Grants
    from rbacgen.access.members import Members
    from rbacgen.catalogue import Catalogue, Resource
    from rbacgen.model.matching import Request
    from rbacgen.model.space import Witness


def view(specs: Iterable[str] | str | None = (), options: Options | None = None) -> View:
    """Load sources, by default the project's, in order to ask about subjects.

    Invalid objects are an error only at the first question, so that `lint` can report them instead.
    """
    options = options or Options()
    deferred = not (options.keep_problems or options.skip_invalid)
    loading = replace(options, keep_problems=True) if deferred else options
    sources = load_all(default_specs(specs, options), loading, layered=True, together=True)
    return View(sources, options, deferred=deferred)


class View:
    """Each part is worked out on first use."""

    def __init__(
        self, sources: Iterable[Source], options: Options | None = None, *, deferred: bool = False
    ) -> None:
        """`deferred`: nobody has yet stopped at the sources' problems."""
        self._deferred = deferred
        self.sources = _with_markers_joined(tuple(sources))
        self.options = options or Options()
        releases = [source.release for source in sorted(self.sources, key=lambda source: not source.live)]
        self.release: Release | None = next(filter(None, releases), self.options.chosen_release)

    @cached_property
    def own(self) -> Rbac:
        """The sources' objects. Those of a whole cluster give way to the others, as if these were applied."""
        _ = self._skipped
        if len(self.sources) == 1:
            return self.sources[0].rbac
        return self._together([source.rbac for source in self.sources])

    def _together(self, each_source: Sequence[Rbac]) -> Rbac:
        whole, own = Rbac(), Rbac()
        for source, rbac in zip(self.sources, each_source, strict=True):
            if source.holds_builtin:
                whole = rbac.with_objects(map(_to_be_aggregated, rbac)).on_top_of(whole)
            else:
                own = rbac.on_top_of(own)
        replaced = {each.key for each in own.facts if each.origin.condition is ALWAYS}
        return own.on_top_of(Rbac(whole, whole.space, (e for e in whole.facts if e.key not in replaced)))

    @cached_property
    def _skipped(self) -> list[Diagnostic]:
        """Stops at problems and conflicts, unless the options say to go on."""
        problems = [each for source in self.sources for each in source.problems] if self._deferred else []
        if not (problems or self.conflicts):
            return []
        from rbacgen.sources.manifests import pass_over
        from rbacgen.sources.read.manifests import TOLERATED

        refused = [*(each for each in problems if each.code not in TOLERATED), *self.conflicts]
        tolerated = [each._replace(severity="note") for each in problems if each.code in TOLERATED]
        return [*tolerated, *pass_over(refused, self.options)]

    @cached_property
    def conflicts(self) -> list[Diagnostic]:
        """Objects that two of the sources define differently."""
        from rbacgen.sources.read.manifests import conflict

        found: list[Diagnostic] = []
        seen: dict[tuple[bool, Key], Object] = {}
        for source in self.sources if len(self.sources) > 1 else ():
            for item in source.rbac:
                earlier = seen.setdefault((source.holds_builtin, item.key), item)
                if earlier != item:
                    found.append(conflict(earlier, item))
        return found

    @cached_property
    def base(self) -> Rbac:
        """The built-in policy beneath, or nothing if a source holds it or the options turn it off."""
        return builtin_objects(self._base_setting) if self._base_setting else Rbac()

    @cached_property
    def _base_setting(self) -> Setting | None:
        if not self._is_layered:
            return None
        builtin = PolicyAt(builtin_policy(), builtin_release(self.release))
        values = builtin.accepted(parse_feature_gates(self.options.feature_gates))
        # A policy's gate may share its name with one that Kubernetes has locked.
        ours = by_any_name(
            gate for source in self.sources if source.setting for gate in source.conditional.space.gates
        )
        theirs = by_any_name(builtin.gates(list(values)))
        locked = {name for name in values if name in ours and not theirs[name].settable(builtin.release)}
        kept = {name: value for name, value in values.items() if name not in locked}
        return builtin.policy.setting(builtin.release, kept)

    @cached_property
    def rbac(self) -> Rbac:
        return self.own.on_top_of(self.base) if len(self.base) else self.own

    @cached_property
    def conditional(self) -> Rbac:
        """The sources in all their settings, on top of the built-in policy in all of its own.

        If no source depends on the release, the built-in policy is that of the view's.
        """
        own = self.own_conditional
        if not self._base_setting:
            return own
        base = builtin_rbac()
        return own.on_top_of(
            base if own.space.releases[0] else base.in_release(builtin_release(self.release))
        )

    @cached_property
    def own_conditional(self) -> Rbac:
        """`own`, in all the settings of all the sources."""
        _ = self._skipped
        if not any(source.setting for source in self.sources):
            return self.own
        if len(self.sources) == 1:
            return self.sources[0].conditional
        return self._together([source.conditional for source in self.sources])

    @cached_property
    def grants(self) -> Grants:
        """In every setting. `authorizer.table` is that of the chosen one."""
        from rbacgen.access.grants import Grants

        return Grants(self.conditional)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """All that there is to say about reading the sources, with the project's acceptances."""
        said = [*said_together(self.sources), *self._skipped]
        said += release_doubts(self.release) if self._is_layered else ()
        # A live cluster's discovery is only fetched on demand.
        fetched = filter(None, (vars(source).get("catalogue") for source in self.sources))
        if names := ", ".join(sorted({group for each in fetched for group in each.silent})):
            message = f"the cluster's discovery lists nothing for {names}; any resource name passes there"
            said.append(Diagnostic(message, code="silent-api-group", severity="note"))
        return self.options.judged(*said, *self.aggregation_cycles)

    @property
    def doubts(self) -> tuple[Diagnostic, ...]:
        """What was not read and not accepted, and so forbids calling a result clean."""
        return tuple(each for each in self.diagnostics if each.is_doubt and not each.accepted)

    def unknown_roles(self, counts: Callable[[BoundSubject], bool] = lambda _: True) -> list[Diagnostic]:
        """A doubt for each role that no source defines. In a whole cluster, such a role grants nothing."""
        from rbacgen.access.holdings import absent_roles

        return [] if self.is_cluster else absent_roles(filter(counts, self.authorizer.table.dangling))

    def members(self, given: Members | None = None) -> Members:
        """Who is in which group: those given, and those whom the sources name."""
        from rbacgen.access.members import Members

        named = ((each.user, group) for each in self.own.memberships for group in each.groups)
        return Members([*(given.pairs if given else ()), *named])

    @cached_property
    def aggregation_cycles(self) -> tuple[Diagnostic, ...]:
        """A doubt, if a cluster may not keep the rules that are written into the aggregated roles."""
        # What a cluster holds has been through the controller already.
        written = {
            role.key
            for source in self.sources
            if source.policy or not source.holds_builtin
            for role in source.conditional.roles
            if role.selectors and role.rules and not role.from_server
        }
        if not written:
            return ()
        from rbacgen.access.aggregation import cycle_doubts

        own = self.own_conditional
        beneath = (role for role in self.base.roles if not own.versions(role.key))
        return tuple(cycle_doubts((*own.roles, *beneath), written))

    @property
    def _is_layered(self) -> bool:
        return not (self.options.no_builtin or self.is_whole)

    @cached_property
    def authorizer(self) -> Authorizer:
        from rbacgen.access.authorizer import Authorizer

        return Authorizer(self.rbac)

    @cached_property
    def catalogue(self) -> Catalogue:
        """A live cluster's discovery or else the bundled release's, with the sources' CRDs."""
        from rbacgen.catalogue import bundled

        known = next((source.catalogue for source in self.sources if source.live), None)
        custom = (resource for source in self.sources for resource in source.resources)
        return (known or bundled(self.release)).with_resources([*self._configured_resources(), *custom])

    def _configured_resources(self) -> Iterator[Resource]:
        """What the configuration's `crds` define."""
        config = self.options.config
        for index, path in enumerate(config.crds):
            from rbacgen.sources.read.files import files_at
            from rbacgen.sources.read.manifests import read_files

            found = read_files(files_at(path)).resources if path.exists() else None
            if not found:
                fault = "does not exist" if found is None else "holds no CustomResourceDefinition"
                remedy = "Name files or folders of CRDs, from the configuration's folder."
                raise RbacgenError(
                    f"crds: {short_path(str(path))} {fault}", remedy, config.place("crds", index)
                )
            yield from found

    @property
    def is_whole(self) -> bool:
        """Whether a source holds the built-in policy itself, so that nothing lies beneath."""
        return any(source.holds_builtin for source in self.sources)

    @property
    def is_cluster(self) -> bool:
        """Whether it has all of a cluster's RBAC, so that a role which it lacks does not exist."""
        return any(source.is_cluster for source in self.sources)

    def is_kubernetes_own(self, bound: BoundSubject) -> bool:
        """Whether the binding is built in, also where a policy declares the built-in one as its own."""
        declares_it = any(each.holds_builtin and each.policy for each in self.sources)
        return bound.origin.is_builtin or (declares_it and bound.binding.key in builtin_rbac())

    def as_source(self) -> Source:
        """The sources as one, with nothing beneath."""
        sources, conditional = self.sources, self.own_conditional
        enabled = frozenset(name for each in sources if each.setting for name in each.setting.enabled)
        return Source(
            " + ".join(each.name for each in sources),
            conditional,
            setting=Setting(self.release if conditional.space.releases[0] else None, enabled)
            if any(each.setting for each in sources)
            else None,
            release=self.release,
            holds_builtin=any(each.holds_builtin for each in sources),
            problems=(*(problem for each in sources for problem in each.problems), *self.conflicts),
            resources=tuple(resource for each in sources for resource in each.resources),
            discover=next((each.discover for each in sources if each.live), None),
            diagnostics=(*said_together(sources), *self._skipped),
        )

    def near_misses(self, identity: Identity, request: Request) -> list[str]:
        """Why a request is denied: the settings that would allow it, then the grants that come closest."""
        from rbacgen.access.near_misses import near_misses

        gates = [
            f"{name} allows it with {each}" for name, each in self.settings_that_allow(identity, request)
        ]
        return [*gates, *near_misses(self.authorizer, identity, request)]

    def settings_that_allow(
        self, identity: Identity, request: Request, *, beneath: bool = True
    ) -> Iterator[tuple[str, Witness]]:
        """The name of each source that allows it in some setting. `beneath` includes `builtin`."""
        from rbacgen.access.near_misses import gate_that_allows

        for source in self.sources:
            space = source.conditional.space
            if source.setting and (space.gates or space.releases[0]):
                others = Rbac([*self.base, *(item for item in self.own if item.key not in source.rbac)])
                layered = source.conditional.on_top_of(others)
                if witness := gate_that_allows(layered, source.setting, identity, request):
                    yield source.name, witness
        if beneath and self._base_setting:
            layered = self.own.on_top_of(builtin_rbac())
            if witness := gate_that_allows(layered, self._base_setting, identity, request):
                yield "builtin", witness

    def apart(self) -> list[View]:
        """Several clusters each alone, with the other sources on top. Otherwise just this view."""
        clusters = [each for each in self.sources if each.is_cluster]
        if len(clusters) < 2:
            return [self]
        others = [each for each in self.sources if not each.is_cluster]
        return [View([each, *others], self.options, deferred=self._deferred) for each in clusters]

    def under(self, source: Source, setting: Setting) -> View:
        """The same view, with one source in another setting."""
        _ = self._skipped
        changed = [each.under(setting) if each is source else each for each in self.sources]
        return View(changed, self.options)


def _with_markers_joined(sources: tuple[Source, ...]) -> tuple[Source, ...]:
    """controller-gen makes one role of the markers in all the paths that it is given."""
    if sum(source.from_markers for source in sources) < 2:
        return sources
    from rbacgen.sources.read.go import in_order

    rules: dict[Key, list[Rule]] = {}
    for role in (role for source in sources if source.from_markers for role in source.rbac.roles):
        rules.setdefault(role.key, []).extend(role.rules)
    return tuple(
        replace(
            each, conditional=Rbac(replace(role, rules=in_order(rules[role.key])) for role in each.rbac.roles)
        )
        if each.from_markers
        else each
        for each in sources
    )


def _to_be_aggregated(item: Object) -> Object:
    """A whole cluster has every feeder, and a change to one replaces what the server had stored."""
    return replace(item, from_server=False) if isinstance(item, Role) and item.selectors else item
