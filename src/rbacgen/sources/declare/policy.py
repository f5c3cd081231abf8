"""A policy: declarations, the releases and gates that they depend on, and what is expected of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any, TypeVar

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model import facts
from rbacgen.model.conditions import ALWAYS, any_of, atoms
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.manifest import Renderable
from rbacgen.model.objects import Object, Pairs, Role, pairs
from rbacgen.model.origin import Origin, caller
from rbacgen.model.parts import conditions_of, narrowed, rewritten
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import DEFAULT_RELEASE, Release
from rbacgen.model.settings import Setting, all_on, by_any_name, choose, warnings_for
from rbacgen.model.space import SettingSpace
from rbacgen.model.validation import metadata_faults
from rbacgen.sources.declare import consistency
from rbacgen.sources.declare.arguments import When, checked_pairs, flatten, mistake
from rbacgen.sources.declare.changes import Change, with_replacements_pinned
from rbacgen.sources.declare.controller import Controller
from rbacgen.sources.declare.declaration import Declaration, Immutable
from rbacgen.sources.declare.expectations import Expectation
from rbacgen.sources.declare.horizon import objects_up_to, with_bundled_settled
from rbacgen.sources.declare.namespaces import Namespace
from rbacgen.sources.declare.policy_releases import (
    IMPLIED_RELEASES,
    beyond_the_data,
    checked_default,
    checked_releases,
    enforces_dependencies,
    gates_of,
    implied_releases,
    release_diagnostics,
    with_kubernetes_gates,
)
from rbacgen.sources.declare.profiles import ALL_GATES, DEFAULT, GateValues, Profile, gate_values
from rbacgen.sources.declare.spelling import BundledSince, fitted
from rbacgen.sources.declare.steps import Step
from rbacgen.sources.declare.waivers import Waived, with_waivers
from rbacgen.support.text import did_you_mean

Member = Declaration | Change
_Labelled = TypeVar("_Labelled", bound=Renderable)
_NO_BASE: Any = object()


class Policy(Immutable):
    """The entry point of a policy module.

    `gates` lists gates that no condition mentions. `labels` and `annotations` go on every object
    declared here. `bootstrap=True` marks a cluster's whole built-in policy: nothing is layered
    beneath it, and it accepts all of Kubernetes' gates. `default_release` stands where nobody names a
    release, in place of the last.
    """

    objects: tuple[Object, ...]
    """Every object, with its conditions still attached. Two may share a key, but never a setting."""
    declarations: tuple[Declaration, ...]
    """Its own, without those of its base."""
    namespaces: tuple[facts.Namespace, ...]
    """With those of its base that it does not declare again."""
    controllers: tuple[Controller, ...]
    gates: tuple[Gate, ...]
    releases: tuple[Release, ...]
    """Every release from the first to the last; empty if the policy doesn't depend on the release."""
    default_release: Release | None
    profiles: Mapping[str, Profile]
    expect: tuple[Expectation, ...]
    steps: tuple[Step, ...]
    """Further ways to act as another subject, with those of its base."""
    assume: Mapping[str, bool]
    """The assumptions about what lies outside RBAC that it switches on or off."""
    base: Policy | None
    changes: tuple[Change, ...]
    """What it does to its base. `objects` holds the result."""
    bootstrap: bool
    origin: Origin
    diagnostics: tuple[Diagnostic, ...]
    """What to tell whoever loads it."""

    def __init__(
        self,
        *members: Member | When[Member],
        base: Policy | None = _NO_BASE,
        releases: tuple[str, str] | None = None,
        gates: Sequence[Gate] = (),
        profiles: Sequence[Profile] = (),
        expect: Sequence[Expectation] = (),
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
        bootstrap: bool = False,
        default_release: str | None = None,
        waivers: Sequence[Waived] = (),
        steps: Sequence[Step] = (),
        assume: Mapping[str, bool] | None = None,
    ) -> None:
        declarations, changes = _sorted_members(members)
        diagnostics = _base_diagnostics(base, bool(declarations))
        base = None if base is _NO_BASE else base
        covered = checked_releases(releases, base)
        beneath = base.up_to(covered[-1] if covered else None) if base else None
        if base:
            diagnostics += (each for each in base.diagnostics if each.is_doubt)
            diagnostics += release_diagnostics(covered, base, stated=releases is not None)
        own = [item for declaration in declarations for item in declaration.objects]
        own = with_bundled_settled(own, covered[-1] if covered else None)
        metadata = checked_pairs(labels, "labels"), checked_pairs(annotations, "annotations")
        own = _with_metadata(own, *metadata)
        namespaces = [each.fact for each in declarations if isinstance(each, Namespace)]
        namespaces = _with_metadata(namespaces, *metadata)
        if waivers:
            own = with_waivers(own, consistency.instances(waivers, Waived, "waivers"))
        expectations = consistency.checked_expectations(expect)
        all_steps = (*(base.steps if base else ()), *consistency.instances(steps, Step, "steps"))
        conditions = [
            *consistency.instances(gates, Gate, "gates"),
            *(beneath.gates if beneath else ()),
            *(condition for item in own for condition in conditions_of(item) if condition is not ALWAYS),
            *(each.origin.condition for each in namespaces),
            *(condition for change in changes for condition in change.conditions()),
            *(condition for each in expectations for condition in consistency.conditions_in(each)),
            *(condition for step in all_steps for condition in step.conditions()),
        ]
        mentioned = list(atoms(conditions))
        is_derived, is_implied = any(isinstance(atom, BundledSince) for atom in mentioned), not covered
        covered = covered or implied_releases(mentioned)
        if is_derived:
            mentioned = list(atoms(fitted(each, covered) for each in conditions))
        self.__dict__.update(
            base=base,
            declarations=tuple(declarations),
            changes=tuple(changes),
            namespaces=(*_not_declared_again(base.namespaces if base else (), namespaces), *namespaces),
            bootstrap=bootstrap or bool(base and base.bootstrap),
            origin=caller(),
            expect=expectations,
            steps=all_steps,
            assume={**(base.assume if base else {}), **consistency.checked_assumptions(assume)},
            gates=gates_of((atom for atom in mentioned if isinstance(atom, Gate)), covered),
            releases=covered,
            default_release=None,
            diagnostics=tuple(diagnostics),
            profiles=consistency.distinct_profiles(profiles),
            controllers=(
                *(beneath.controllers if beneath else ()),
                *(each for each in declarations if isinstance(each, Controller)),
            ),
        )
        self.__dict__["objects"] = self._assembled(beneath, own, changes)
        consistency.refuse_clashes((), namespaces, self.span)
        if changes or is_derived:
            self._fit_derived_rules()
        if default_release is None and self.releases and is_implied:
            default_release = str(DEFAULT_RELEASE)
        self.__dict__["default_release"] = checked_default(default_release, self.releases)
        rules = (rule for item in self.objects if isinstance(item, Role) for rule in item.rules)
        self.__dict__["diagnostics"] += tuple(dict.fromkeys(n for rule in rules for n in rule.origin.notes))
        self.__dict__.pop("span", None)
        self._check_settings()

    def up_to(self, release: Release | None) -> Policy:
        """The policy without what came after a release, or after its default one if that is later."""
        if self.default_release is None:
            return self
        last = max(release or self.default_release, self.default_release)
        if last >= self.releases[-1]:
            return self
        if last not in self._earlier:
            self._earlier[last] = self._cut_at(last)
        return self._earlier[last]

    @cached_property
    def _earlier(self) -> dict[Release, Policy]:
        return {}

    def _cut_at(self, last: Release) -> Policy:
        objects, releases = objects_up_to(self.objects, last), self.releases[0].through(last)
        before, after = (set(atoms(chain(*map(conditions_of, each)))) for each in (self.objects, objects))
        # A gate that no object mentions stays, unless it is there for a requirement of later releases.
        before.update(
            each for gate in self.gates for _, other in gate.requires_since for each in (gate, other)
        )
        keys = {item.key for item in objects}
        policy = self._copy(
            objects=objects,
            releases=releases,
            gates=gates_of((gate for gate in self.gates if gate in after or gate not in before), releases),
            controllers=tuple(each for each in self.controllers if any(i.key in keys for i in each.objects)),
        )
        for name, attribute in vars(Policy).items():
            if isinstance(attribute, cached_property):
                policy.__dict__.pop(name, None)
        return policy

    @property
    def profile_names(self) -> tuple[str, ...]:
        return (DEFAULT, ALL_GATES, *self.profiles)

    @cached_property
    def span(self) -> SettingSpace:
        """All its valid settings."""
        return SettingSpace(self.gates, self.releases or (None,), default=self.default_release)

    @cached_property
    def conditional(self) -> Rbac:
        """Its objects in all those settings at once."""
        return Rbac(self.objects, self.span, self.namespaces)

    @property
    def builtin_base(self) -> Policy | None:
        """Of an overlay: the built-in policy that it changes, as far as its own releases go."""
        root = self
        while self.bootstrap and root.base is not None and root.base.bootstrap:
            root = root.base
        return None if root is self else root.up_to(self.releases[-1])

    def resolve(
        self, release: str | Release | None = None, gates: GateValues = None, profile: str = DEFAULT
    ) -> Rbac:
        """The objects of one setting: by default the default release, with every gate at its default."""
        return self.conditional.resolve(self.setting(release, gates, profile))

    def setting(
        self, release: str | Release | None = None, gates: GateValues = None, profile: str = DEFAULT
    ) -> Setting:
        """The value of every gate. `release` and `gates` override the profile's."""
        chosen = self.release_for(release, profile)
        given = gate_values(gates)
        values = self._profile_values(profile, chosen, given) | given
        gates_here = self.accepted_gates(chosen, values)
        setting = choose(gates_here, chosen, values)
        if self.bootstrap and values and gates_here is self.gates and enforces_dependencies(chosen):
            # A gate that bears on no role may depend on one of these.
            choose(self._with_kubernetes_gates(chosen), chosen, values)
        if profile == ALL_GATES:
            # Nobody asked for the profile's gates by name, so they call for no warning.
            return replace(setting, warnings=warnings_for(gates_here, chosen, given))
        return setting

    def release_for(self, release: str | Release | None = None, profile: str = DEFAULT) -> Release | None:
        """The release asked for, or else the profile's, or else the policy's default."""
        if profile not in self.profile_names:
            known = f"The profiles are {', '.join(self.profile_names)}. A gate is written Name=true."
            raise RbacgenError(f"unknown profile {profile}", did_you_mean(profile, self.profile_names, known))
        if release is None and profile in self.profiles:
            release = self.profiles[profile].release
        if release is None:
            return self.default_release
        chosen = Release.parse(release)
        if self.releases and chosen not in self.releases:
            raise RbacgenError(
                f"the policy is for {self.releases[0]} to {self.releases[-1]}, not for {chosen}",
                "Choose one of those, or widen releases=.",
                self.origin,
            )
        return chosen

    def accepted_gates(self, release: Release | None, names: Iterable[str]) -> tuple[Gate, ...]:
        """The policy's gates and, if a built-in policy is asked about any other, Kubernetes' rest."""
        own = by_any_name(self.gates)
        if not self.bootstrap or all(name in own or name in STAGE_SWITCHES for name in names):
            return self.gates
        return self._with_kubernetes_gates(release)

    @cached_property
    def _with_kubernetes_gates(self) -> Callable[[Release | None], tuple[Gate, ...]]:
        return cache(partial(with_kubernetes_gates, self.gates))

    def _profile_values(
        self, profile: str, release: Release | None, given: Mapping[str, bool]
    ) -> dict[str, bool]:
        if profile == ALL_GATES:
            values = all_on(self.gates, release)
        else:
            values = dict(self.profiles[profile].gates) if profile in self.profiles else {}
        # What is given later wins, under a former name or as AllAlpha too.
        known = by_any_name(self.gates)
        stages = {stage for switch, stage in STAGE_SWITCHES.items() if switch in given}
        overridden = {known[name].name for name in given if name in known}
        overridden |= {gate.name for gate in self.gates if (at := gate.stage(release)) and at.name in stages}
        return {n: v for n, v in values.items() if n not in known or known[n].name not in overridden}

    def _assembled(
        self, base: Policy | None, own: list[Object], changes: Sequence[Change]
    ) -> tuple[Object, ...]:
        if changes and base is None:
            raise RbacgenError("there is no base to change", "Add base= to the Policy.", changes[0].origin)
        inherited: Sequence[Object] = base.objects if base else ()
        for change in changes:
            inherited = change.apply(inherited, self.span, self.bootstrap)
        consistency.refuse_clashes(inherited, own, self.span)
        if base and changes:
            own = with_replacements_pinned(own, base.objects, self.span, self.bootstrap)
        return (*inherited, *own)

    def _fit_derived_rules(self) -> None:
        """They come for every bundled release. A policy that states none gets its releases from them."""
        if any(isinstance(atom, BundledSince) for atom in atoms(chain(*map(conditions_of, self.objects)))):
            releases = self.releases or IMPLIED_RELEASES
            self.__dict__.update(
                releases=releases,
                objects=tuple(rewritten(self.objects, partial(fitted, releases=releases))),
                diagnostics=(*self.diagnostics, *beyond_the_data(releases)),
            )

    def _check_settings(self) -> None:
        for release in self.releases:
            self.setting(release)
        self.setting()
        for name, profile in self.profiles.items():
            try:
                self.setting(profile=name)
            except RbacgenError as error:
                raise error.at(profile.origin) from None


def _base_diagnostics(base: object, has_declarations: bool) -> list[Diagnostic]:
    """A None is most often the `.policy` of manifests, which would be left out unseen."""
    if base is _NO_BASE or isinstance(base, Policy):
        return []
    remedy = "To put expectations to manifests, run `rbacgen check -f FILE`; to change them, import them."
    if base is not None:
        usage = "Write base=bootstrap.policy, after `from rbacgen import bootstrap`."
        raise mistake("base= takes a Policy", f"{usage}\n{remedy}")
    remedy = f"Leave base= out. Manifests have no .policy.\n{remedy}"
    if not has_declarations:
        raise mistake("base= is None, so the policy holds nothing", remedy)
    message = "base= is None, so nothing lies beneath the policy's own objects"
    return [Diagnostic(message, remedy, caller(), code="base-none", severity="warning")]


def _sorted_members(members: Iterable[object]) -> tuple[list[Declaration], list[Change]]:
    declarations, changes = [], []
    for member, condition in flatten(members):
        if isinstance(member, Declaration):
            declarations.append(member if condition is ALWAYS else member.when(condition))
        elif isinstance(member, Change):
            changes.append(member.when(condition))
        else:
            raise mistake(
                f"this {type(member).__name__} cannot be listed in a Policy", _where_it_belongs(member)
            )
    return declarations, changes


def _where_it_belongs(member: object) -> str:
    parameters = {Gate: "gates", Expectation: "expect", Profile: "profiles", Step: "steps", Waived: "waivers"}
    for kind, parameter in parameters.items():
        if isinstance(member, kind):
            return f"Put it in {parameter}=[...]."
    if isinstance(member, Policy):
        return "Pass it as base=."
    if isinstance(member, Iterable) and not isinstance(member, str):
        return "Unpack it with *."
    return (
        "List controllers, roles, bindings, accounts and namespaces. A rule goes in a controller or a role."
    )


def _not_declared_again(
    inherited: Iterable[facts.Namespace], own: Sequence[facts.Namespace]
) -> Iterator[facts.Namespace]:
    for each in inherited:
        if (
            replaced := any_of(other.origin.condition for other in own if other.name == each.name)
        ) is not ALWAYS:
            yield narrowed(each, ~replaced)


def _with_metadata(objects: list[_Labelled], labels: Pairs, annotations: Pairs) -> list[_Labelled]:
    if not (labels or annotations):
        return objects
    consistency.refuse_bad_metadata(labels, annotations)
    merged = [
        replace(
            item,
            labels=pairs(dict(labels + item.labels)) if item.labels else labels,
            annotations=pairs(dict(annotations + item.annotations)) if item.annotations else annotations,
        )
        for item in objects
    ]
    # Annotations that fit the server's limit apart may not fit it together.
    for item in merged:
        if annotations and item.annotations is not annotations:
            for fault in metadata_faults((), item.annotations):
                raise RbacgenError.of([Diagnostic(*fault, item.origin, str(item.key), "invalid-object")])
    return merged
