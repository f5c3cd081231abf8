"""Sources as a cluster would hold them: together, and on top of the bootstrap policy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.errors import Problem
from rbacgen.model.objects import Key, Object, Rbac, Role
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, by_any_name, parse_feature_gates
from rbacgen.sources.builtin import builtin_objects, builtin_policy, builtin_release
from rbacgen.sources.loading import load_all
from rbacgen.sources.policies import PolicyAt
from rbacgen.sources.source import Options, Source

if TYPE_CHECKING:
    from rbacgen.access.authorizer import Authorizer, Identity
    from rbacgen.catalogue import Catalogue
    from rbacgen.model.matching import Request
    from rbacgen.model.solver import Witness


def view(specs: Iterable[str] | str = ("policy",), options: Options | None = None) -> View:
    """Load sources in order to ask about subjects."""
    listed = [specs] if isinstance(specs, str) else list(specs) or ["policy"]
    return View(load_all(listed, options, layered=True, together=True), options)


class View:
    """Each part is worked out on first use."""

    def __init__(self, sources: Iterable[Source], options: Options | None = None) -> None:
        self.sources = tuple(sources)
        self.options = options or Options()
        releases = [source.release for source in sorted(self.sources, key=lambda source: not source.live)]
        self.release: Release | None = next(filter(None, releases), self.options.chosen_release)

    @cached_property
    def own(self) -> Rbac:
        """The sources' objects. Those of a whole cluster give way to the others, as if these were applied."""
        if len(self.sources) == 1:
            return self.sources[0].rbac
        from rbacgen.sources.manifests import pass_over

        pass_over(self.conflicts, self.options)
        ordered = sorted(self.sources, key=lambda source: not source.holds_bootstrap)
        return Rbac(
            _to_be_aggregated(item) if source.holds_bootstrap else item
            for source in ordered
            for item in source.rbac
        )

    @cached_property
    def conflicts(self) -> list[Problem]:
        """Objects that two of the sources define differently."""
        from rbacgen.read.manifests import conflict

        found: list[Problem] = []
        seen: dict[tuple[bool, Key], Object] = {}
        for source in self.sources if len(self.sources) > 1 else ():
            for item in source.rbac:
                earlier = seen.setdefault((source.holds_bootstrap, item.key), item)
                if earlier != item:
                    found.append(conflict(earlier, item))
        return found

    @cached_property
    def base(self) -> Rbac:
        """The bootstrap policy beneath, or nothing if a source holds it or the options turn it off."""
        return builtin_objects(self._base_setting) if self._base_setting else Rbac()

    @cached_property
    def _base_setting(self) -> Setting | None:
        if self.options.no_builtin or any(source.holds_bootstrap for source in self.sources):
            return None
        builtin = PolicyAt(builtin_policy(), builtin_release(self.release, self.options.note))
        values = builtin.accepted(parse_feature_gates(self.options.feature_gates))
        # A policy's gate may share its name with one that Kubernetes has locked.
        ours = by_any_name(gate for source in self.sources if source.policy for gate in source.policy.gates)
        theirs = by_any_name(builtin.gates(list(values)))
        locked = {name for name in values if name in ours and not theirs[name].settable(builtin.release)}
        kept = {name: value for name, value in values.items() if name not in locked}
        return builtin.policy.setting(builtin.release, kept)

    @cached_property
    def rbac(self) -> Rbac:
        return self.own.on_top_of(self.base) if len(self.base) else self.own

    @cached_property
    def authorizer(self) -> Authorizer:
        from rbacgen.access.authorizer import Authorizer

        return Authorizer(self.rbac)

    @cached_property
    def catalogue(self) -> Catalogue:
        """A live cluster's discovery or else the bundled release's, with the sources' CRDs."""
        from rbacgen.catalogue import BUNDLED_RELEASES, bundled

        known = next((source.catalogue for source in self.sources if source.live), None)
        if known is None and self.release not in (None, *BUNDLED_RELEASES):
            builtin_release(self.release, self.options.note)
        custom = (resource for source in self.sources for resource in source.resources)
        return (known or bundled(self.release)).with_resources(custom)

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
        """The name of each Python policy that allows it in some setting. `beneath` includes `builtin`."""
        from rbacgen.access.near_misses import gate_that_allows

        for source in self.sources:
            if source.policy and source.setting and (source.policy.gates or source.policy.releases):
                others = Rbac([*self.base, *(item for item in self.own if item.key not in source.rbac)])
                if witness := gate_that_allows(source.policy, source.setting, others, identity, request):
                    yield source.name, witness
        # A built-in role that a source replaces would be counted, though it is gone.
        if beneath and self._base_setting and not any(item.key in self.base for item in self.own):
            witness = gate_that_allows(builtin_policy(), self._base_setting, self.own, identity, request)
            if witness:
                yield "builtin", witness

    def under(self, source: Source, setting: Setting) -> View:
        """The same view, with one Python policy in another setting."""
        changed = [each.under(setting) if each is source else each for each in self.sources]
        return View(changed, self.options.quiet())


def _to_be_aggregated(item: Object) -> Object:
    """A whole cluster has every feeder, and a change to one replaces what the server had stored."""
    return replace(item, from_server=False) if isinstance(item, Role) and item.selectors else item
