"""Load the declared and the live side, and say how a command would reach each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rbacgen.analyses.drift.facts import compared_facts
from rbacgen.analyses.drift.other_bindings import accounts_of
from rbacgen.analyses.drift.ownership import Ownership
from rbacgen.analyses.drift.roles import remark
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import KINDS, Key
from rbacgen.model.parts import resolved
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import by_any_name, format_feature_gates, parse_feature_gates
from rbacgen.sources.builtin import builtin_objects, builtin_policy, builtin_release, unknown_release
from rbacgen.sources.declare.profiles import ALL_GATES
from rbacgen.sources.loading import default_specs, load, load_all
from rbacgen.sources.manifests import source_of
from rbacgen.sources.policies import PolicyAt, open_policy
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec, parse_spec
from rbacgen.sources.views import View
from rbacgen.support.progress import working

_DUMP = f"kubectl get {','.join(f'{kind.lower()}s' for kind in KINDS)} -A -o yaml"


@dataclass(frozen=True, slots=True)
class Sides:
    declared: Source
    live: Source
    base: Rbac
    """The built-in policy beneath the declared side, or nothing."""
    render: tuple[str, ...]
    """The command that prints the declared side."""
    kubectl: tuple[str, ...]
    """kubectl, with the flags that reach the live side."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """All that there is to say about reading either side."""

    def warnings(self, ownership: Ownership) -> list[Diagnostic]:
        return [
            *_gaps(self.declared, self.live, ownership),
            *View([self.declared], Options(no_builtin=not len(self.base))).aggregation_cycles,
        ]

    @property
    def builtin(self) -> Rbac | None:
        """`base` in every setting that the cluster may have, as it tells no gates and a dump no release."""
        if not len(self.base):
            return None
        builtin, release = builtin_policy().conditional, self.live.release
        if release in builtin.space.releases:
            return builtin.with_space(builtin.space.in_release(release))
        return builtin.with_space(replace(builtin.space, exhaustive=release is None))

    @property
    def switched_off(self) -> list[Key]:
        """Applying never prunes, so a controller keeps its access after its gate is switched off."""
        return [each.key for each in self.declared.conditional.bindings if each.key not in self.declared.rbac]

    @property
    def removed(self) -> list[Key]:
        """What an overlay takes out of the policies that it builds on."""
        policy, setting = self.declared.policy, self.declared.setting
        keys: set[Key] = set()
        while policy and setting and (policy := policy.base):
            keys.update(item.key for item in resolved(policy.objects, setting))
        return sorted(key for key in keys if key not in self.declared.rbac)


def load_sides(
    spec: Iterable[str] | str | None = None, live_spec: str = "cluster", options: Options | None = None
) -> Sides:
    """Unless a release is given, a policy is resolved for the cluster's."""
    return Loader(spec, options or Options()).sides(live_spec)


class Loader:
    """Reads the declared side once for each release, however many clusters there are."""

    def __init__(self, spec: Iterable[str] | str | None, options: Options) -> None:
        self._texts, self._options = default_specs(spec, options), options
        self._specs = [parse_spec(str(text)) for text in self._texts]
        self._is_configured = not spec
        self._declared: dict[str | None, Source] = {}
        self.failed = False
        """Whether the declared side cannot be read, whatever the cluster."""

    def sides(self, live_spec: str) -> Sides:
        options, parsed, told = self._options, parse_spec(live_spec), list[Diagnostic]()
        kubectl = _kubectl(
            options.kubeconfig, os.environ.get("KUBECONFIG") if parsed.kind == "cluster" else None
        )
        if parsed.kind == "cluster":
            from rbacgen.sources.cluster import fetch

            releases = self._releases()
            with working(f"Reading {live_spec}"):
                cluster = fetch(parsed.location or None, options.kubeconfig)
                options, told = self._options_for(cluster.release, releases)
                declared = self._load(options)
                reading = cluster.read({each.key.kind for each in compared_facts(declared.rbac)})
            live = source_of(replace(parsed, text=cluster.name), reading, self._options)
            live = replace(live, release=cluster.release, discover=cluster.catalogue)
            # Named even if it is the current one, which may be another by the time the commands are run.
            kubectl.append(f"--context={cluster.kubectl.context}")
        elif parsed.is_python or parsed.kind == "helm" or (live_spec == "-" and "-" in self._texts):
            # A gate is unknown only if neither side has it.
            *own, live = load_all(
                [*self._texts, live_spec], options, layered=True, together=len(self._texts) > 1
            )
            declared = _as_one(own, options)
        else:
            if parsed.release:
                options, told = self._options_for(parsed.release, self._releases())
            declared, live = self._load(options), load(live_spec, replace(self._options, feature_gates=""))
            if not (parsed.release or options.release):
                # The configuration's release says nothing of the cluster that was dumped.
                live = replace(live, release=None)
        is_layered = not (declared.holds_builtin or options.no_builtin)
        # A dump tells no release, so an unknown one of the declared side is the one that is meant.
        release = live.release or (declared.release if unknown_release(declared.release) else None)
        if is_layered and (doubt := unknown_release(release)):
            # Who names a release that we know has chosen what stands in for the cluster's.
            named = self._options.release and Release.parse(self._options.release)
            if named and not unknown_release(named):
                doubt = doubt._replace(accepted=f"--release {named}")
            else:
                doubt = doubt._replace(
                    remedy="Upgrade rbacgen, or accept the stand-in with --release latest."
                )
            told.append(doubt)
        specs = () if self._is_configured and len(self._specs) > 1 else self._specs
        render = ("rbacgen", "render", *_render_flags(specs, declared, options))
        base = _base(release) if is_layered else Rbac()
        said = (*declared.diagnostics, *live.diagnostics, *told)
        return Sides(declared, live, base, render, tuple(kubectl), said)

    def _releases(self) -> tuple[Release, ...]:
        self.failed = True
        releases = _releases_to_choose_from(self._specs, self._options)
        self.failed = False
        return releases

    def _options_for(
        self, release: Release | None, releases: tuple[Release, ...]
    ) -> tuple[Options, list[Diagnostic]]:
        """Those that read the declared side for a cluster's release, and the doubts that this leaves."""
        options = self._options
        if releases:
            return _for_release(release, releases, " + ".join(self._texts), options)
        if release and not options.release and any(each.kind == "helm" for each in self._specs):
            return replace(options, release=str(release)), []
        return options, []

    def _load(self, options: Options) -> Source:
        if options.release not in self._declared:
            try:
                sources = load_all(self._texts, options, layered=True, together=True)
                self._declared[options.release] = _as_one(sources, options)
            except RbacgenError:
                self.failed = options is self._options
                raise
        return self._declared[options.release]


def _as_one(sources: list[Source], options: Options) -> Source:
    return sources[0] if len(sources) == 1 else View(sources, options).as_source()


def _kubectl(flag: str | None, variable: str | None) -> list[str]:
    """The variable may have been set for this one run. The flag takes only a single file."""
    if not flag and variable and os.pathsep in variable:
        return ["env", f"KUBECONFIG={variable}", "kubectl"]
    return ["kubectl", f"--kubeconfig={flag or variable}"] if flag or variable else ["kubectl"]


def _releases_to_choose_from(specs: list[Spec], options: Options) -> tuple[Release, ...]:
    """Empty if the sources do not depend on the release or have been given one."""
    spec = next((each for each in specs if each.is_python), None)
    if not spec or spec.release or options.release:
        return ()
    policy = open_policy(spec, options).policy
    profile = policy.profiles.get(spec.profile or "")
    return () if profile and profile.release else policy.releases


def _for_release(
    release: Release | None, releases: tuple[Release, ...], name: str, options: Options
) -> tuple[Options, list[Diagnostic]]:
    chosen = max(releases[0], min(release or builtin_release(None), releases[-1]))
    if chosen == release:
        message = f"{name} is resolved for {chosen}, the cluster's release"
        return replace(options, release=str(chosen)), [
            Diagnostic(message, code="cluster-release", severity="note")
        ]
    fact = f"runs {release}, which {name} does not cover" if release else "does not tell its release"
    message = f"the cluster {fact}; {name} is resolved for {chosen}"
    doubt = remark("unknown-release", message, remedy=f"If that is right, pass --release {chosen}.")
    return replace(options, release=str(chosen)), [doubt]


def _gaps(declared: Source, live: Source, ownership: Ownership) -> Iterator[Diagnostic]:
    """A kind that a dump lacks was more likely left out of it than absent from the cluster.

    Reading a cluster's dump has its own test. This is for a few objects that the user chose.
    """
    if live.policy or live.live:
        return
    present, wanted = ({item.kind for item in side.rbac} for side in (live, declared))
    lacking = [kind for kind in KINDS if kind not in present]
    gaps = [
        f"holds no {kind} at all, so each counts as missing; a whole dump is `{_DUMP}`"
        for kind in lacking
        if kind in wanted
    ]
    unseen = [kind for kind in lacking if kind not in wanted and kind != "ServiceAccount"]
    if not accounts_of(declared.rbac):
        unseen = [kind for kind in unseen if ownership and kind.endswith("Binding")]
    if unseen and not live.holds_builtin:
        whom = "the policy's subjects" if ownership else "the accounts"
        gaps.append(f"holds no {' or '.join(unseen)}, so what those give {whom} is not checked")
    yield from (remark("small-dump", f"{live.name} {gap}") for gap in gaps)


def _base(release: Release | None) -> Rbac:
    """With every gate on as well as by default, since a cluster does not tell which it runs with."""
    policy, nearest = builtin_policy(), builtin_release(release)
    every_gate = builtin_objects(policy.setting(nearest, profile=ALL_GATES))
    return every_gate.on_top_of(builtin_objects(policy.setting(nearest)))


def _render_flags(specs: Iterable[Spec], declared: Source, options: Options) -> Iterator[str]:
    yield from (f"./{s.text}" if s.kind == "path" and s.text.startswith("-") else s.text for s in specs)
    if declared.setting:
        if options.release:
            yield f"--release={options.release}"
        # `render` knows nothing of the built-in policy's gates, nor of the live side's.
        values, own = (
            parse_feature_gates(options.feature_gates),
            by_any_name(declared.conditional.space.gates),
        )
        if declared.policy:
            gates = PolicyAt(declared.policy, declared.release).accepted(values)
        else:
            gates = {name: value for name, value in values.items() if name in own}
        if gates:
            yield f"--feature-gates={format_feature_gates(gates)}"
    yield from (f"--values={file}" for file in options.values)
    if options.helm_release:
        yield f"--helm-release={options.helm_release}"
    if options.role_name != Options().role_name:
        yield f"--role-name={options.role_name}"
    if options.chosen_namespace:
        yield f"--default-namespace={options.default_namespace}"
    if options.skip_invalid:
        yield "--skip-invalid"
    if declared.live and options.kubeconfig:
        yield f"--kubeconfig={options.kubeconfig}"
