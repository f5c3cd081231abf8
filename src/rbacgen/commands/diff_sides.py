"""The two sides of a diff: loaded, renamed, and brought to a common release."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.access.grants import Grants
from rbacgen.analyses.diff.comparison import Comparison
from rbacgen.analyses.diff.renaming import Renaming
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.facts import Fact, Workload
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import DEFAULT_RELEASE, Release
from rbacgen.model.settings import parse_feature_gates
from rbacgen.sources.builtin import builtin_policy, builtin_rbac, unknown_release
from rbacgen.sources.loading import load_all
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec, parse_spec
from rbacgen.sources.views import View

if TYPE_CHECKING:
    from rbacgen.access.escalation import EscalationGraph


class Sides:
    def __init__(
        self,
        old: str | Sequence[str],
        new: str | Sequence[str],
        options: Options,
        *,
        layered: bool,
        all_settings: bool,
        renamed: Iterable[str] | Mapping[str, str],
    ) -> None:
        self.options, self.all_settings = options, all_settings
        olds, news = (
            [str(side)] if isinstance(side, str | os.PathLike) else list(side) for side in (old, new)
        )
        if not (olds and news):
            raise RbacgenError("a diff needs an old and a new side", "Give a source for each.")
        renaming, specs = Renaming(renamed), [parse_spec(str(text)) for text in (*olds, *news)]
        for spec in specs if all_settings else ():
            if spec.gates or spec.profile:
                remedy = "Leave it out. To hold a gate fixed on both sides, use --feature-gates."
                raise RbacgenError(f"{spec.text} names a setting, and --all-settings takes them all", remedy)
        self._release_is_named = bool(options.release or any(spec.release for spec in specs))

        sources = load_all([*olds, *news], options, layered=layered or all_settings, together=len(specs) > 2)
        self.notes = [each for source in sources for each in source.diagnostics if not each.is_doubt]
        self._unrendered: list[Diagnostic] = []
        self.fixed = sorted(
            {value for each in sources if all_settings for value in each.conditional.space.fixed}
        )
        """The values of a chart that its RBAC reads, and that were not varied."""
        if all_settings and all(
            any(e.kind == "helm" for e in side) for side in (specs[: len(olds)], specs[len(olds) :])
        ):
            self._unrendered = _newly_unrendered(sources[: len(olds)], sources[len(olds) :])
        self._memberships = _changed_memberships(sources[: len(olds)], sources[len(olds) :])
        before, after = _as_one(sources[: len(olds)], options), _as_one(sources[len(olds) :], options)
        for source in (after,) if olds[0] == os.devnull else (before, after):
            if len(specs) > 2 and not (source.declared or source.policy):
                raise RbacgenError(
                    "it holds no roles, bindings or accounts", "Check the paths.", Location(source.name)
                )
        if renaming:
            before = _renamed(before, renaming)
            for text in renaming.unused:
                message = f"--map {text} matches nothing on the old side"
                self.notes.append(Diagnostic(message, code="unused-map", severity="note"))
        is_one_source = _places(specs[: len(olds)]) == _places(specs[len(olds) :])
        are_gated = all(each.setting for each in (before, after))
        self.hides_settings = are_gated and not is_one_source and bool(after.conditional.space.gates)
        """Whether the two sides may differ in another setting than the one that they are in."""
        if is_one_source and (before.release or after.release):
            # Where one source on both sides names no release, it is not meant to take the other side's.
            before, after = (
                replace(each, release=each.release or DEFAULT_RELEASE) for each in (before, after)
            )
        if before.release and after.release and before.release != after.release:
            from rbacgen.commands.diff_dumps import across_releases

            before, after = across_releases(before, after, options)
            self.notes += (each for each in after.diagnostics if not each.is_doubt)
        # Manifests have no release of their own, and the layers beneath the two must not differ for that.
        self.old = replace(before, release=before.release or after.release)
        self.new = replace(after, release=after.release or before.release)

    @cached_property
    def views(self) -> tuple[View, View]:
        return View([self.old], self.options), View([self.new], self.options)

    @property
    def _in_all_releases(self) -> bool:
        dated = any(side.conditional.space.releases[0] for side in (self.old, self.new))
        return self.all_settings and dated and not self._release_is_named

    @property
    def release(self) -> Release | None:
        """By which the new side's grants are judged. None is for any."""
        return None if self._in_all_releases else self.new.release

    @property
    def upgrade(self) -> tuple[Release, Release] | None:
        """The two releases, if they differ."""
        was, now = self.old.release, self.new.release
        return (was, now) if was and now and was != now and not self._in_all_releases else None

    @cached_property
    def own(self) -> Comparison:
        """The sources' objects alone."""
        if not self.all_settings:
            return Comparison(Grants(self.old.rbac), Grants(self.new.rbac))
        return self._in_every_setting(self.old.conditional, self.new.conditional)

    @cached_property
    def layered(self) -> Comparison:
        """On top of the bootstrap policy."""
        was, now = self.views
        if not (len(was.base) or len(now.base)):
            return self.own
        if not self.all_settings:
            return Comparison(was.authorizer.table, now.authorizer.table)
        if not self._in_all_releases:
            return self._in_every_setting(was.conditional, now.conditional)
        releases = (self.own.space or now.conditional.space).releases

        def dated(side: View) -> Rbac:
            own = side.own_conditional
            own = own.with_space(replace(own.space, releases=releases))
            return own.on_top_of(builtin_rbac()) if len(side.base) else own

        return self._in_every_setting(dated(was), dated(now))

    def _in_every_setting(self, old: Rbac, new: Rbac) -> Comparison:
        from rbacgen.analyses.diff.settings import in_common_settings

        if self._release_is_named and self.old.release and self.new.release:
            old, new = old.in_release(self.old.release), new.in_release(self.new.release)
        old, new, space = in_common_settings(old, new, parse_feature_gates(self.options.feature_gates))
        return Comparison(Grants(old), Grants(new), space)

    @cached_property
    def workloads(self) -> tuple[Sequence[Workload], Sequence[Workload]]:
        """A side that lists no pods is taken to run the other's. A policy can list nothing."""
        was, now = (
            (side.conditional if self.all_settings else side.rbac).workloads for side in (self.old, self.new)
        )

        def with_others(
            side: Source, own: Sequence[Workload], other: Sequence[Workload]
        ) -> Sequence[Workload]:
            if any(each.form == "pods" for each in own):
                return own
            return (*own, *(each for each in other if side.policy or each.form == "pods"))

        return with_others(self.old, was, now), with_others(self.new, now, was)

    @cached_property
    def graphs(self) -> tuple[EscalationGraph, EscalationGraph]:
        """Who can act as whom in `layered`. The new side's declared steps and assumptions count for both."""
        from rbacgen.access.escalation import ASSUMPTIONS, STEPS, EscalationGraph
        from rbacgen.sources.reach import escalation_graph

        view, whole, (was, now) = self.views[1], self.layered, self.workloads
        graph = escalation_graph(view, all_settings=self.all_settings)
        declared = [step for step in graph.steps if step not in STEPS]
        assume = {name: name in graph.assumed for name in ASSUMPTIONS}

        def graph_of(table: Grants, side: Source, workloads: Sequence[Workload]) -> EscalationGraph:
            rbac = table.rbac
            if borrowed := [each for each in workloads if each not in rbac.workloads]:
                table = Grants(Rbac(rbac, rbac.space, (*rbac.facts, *borrowed)))
            return EscalationGraph(table, side.release, declared, assume, view.catalogue)

        return graph_of(whole.old, self.old, was), graph_of(whole.new, self.new, now)

    @property
    def shared_unread(self) -> list[Diagnostic]:
        """What was not read, and is the same on both sides."""
        theirs = set(map(_identity, self.old.doubts))
        return [each for each in self.new.doubts if each.digest and _identity(each) in theirs]

    def doubts(self) -> list[Diagnostic]:
        """What either side left unread, or has no data for."""
        found = [
            *_unread("old", self.old, self.new),
            *_unread("new", self.new, self.old),
            *self.options.judged(*self._unknown_releases()),
            *self._unrendered,
            *self._memberships,
        ]
        untold = (side.conditional.space for side in (self.old, self.new) if not side.doubts)
        if self.all_settings and not all(space.exhaustive for space in untold):
            message = "there are too many options to render every combination, so they were sampled"
            found.append(Diagnostic(message, code="sampled-chart"))
        once = {(_identity(each), each.message): each for each in found}
        return list(once.values())

    def _unknown_releases(self) -> Iterator[Diagnostic]:
        for source in (self.old, self.new):
            yield from (each for each in source.doubts if each.code == "unknown-release")
            if (
                source.holds_builtin
                or (self.options.no_builtin and not self.upgrade)
                or not (doubt := unknown_release(source.release))
            ):
                continue
            assert source.release
            # A policy's own history may go further back than the bundled data.
            is_past = source.policy and source.release < builtin_policy().releases[0]
            if not is_past or _leans_on_bootstrap(source.rbac):
                yield doubt


def _places(specs: Sequence[Spec]) -> list[tuple[str, str, str]]:
    return sorted((each.kind, each.revision, os.path.realpath(each.location)) for each in specs)


def _identity(doubt: Diagnostic) -> tuple[str, str, str]:
    """Without its place, which differs from side to side."""
    return doubt.code, doubt.object, doubt.digest or doubt.message


def _newly_unrendered(olds: Sequence[Source], news: Sequence[Source]) -> list[Diagnostic]:
    """No setting shows an edit to a rule that waits for a value which is no gate."""
    was, now = ([each for source in side for each in source.unrendered] for side in (olds, news))
    added = [each._replace(message=f"it is new or changed, but {each.message}") for each in _beyond(now, was)]
    was, now = ([each for source in side for each in source.fixed_conditions] for side in (olds, news))
    return [*added, *_beyond(was, now)]


def _changed_memberships(olds: Sequence[Source], news: Sequence[Source]) -> list[Diagnostic]:
    was, now = ({e for source in side for e in source.conditional.memberships} for side in (olds, news))
    message = "it says who is in a group, and that differs between the sides"
    remedy = "Review it by hand. To see what a group may do, run: rbacgen describe Group/NAME"
    changed = {each.key: each.origin for each in was ^ now}
    return [Diagnostic(message, remedy, at, str(key), "group-members") for key, at in changed.items()]


def _beyond(some: Iterable[Diagnostic], others: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    left = Counter(each.digest for each in others)
    for each in some:
        left[each.digest] -= 1
        if left[each.digest] < 0:
            yield each._replace(accepted="")


def _as_one(sources: Sequence[Source], options: Options) -> Source:
    return sources[0] if len(sources) == 1 else View(sources, options).as_source()


def _renamed(source: Source, renaming: Renaming) -> Source:
    def moved(each: Fact) -> Fact:
        if not isinstance(each, Workload):
            return each
        key = each.key._replace(namespace=renaming.namespace(each.key.namespace))
        return replace(each, key=key, account=renaming.subject(each.account))

    rbac = source.conditional
    renamed = Rbac(renaming.applied(rbac.objects), rbac.space, map(moved, rbac.facts))
    return replace(source, conditional=renamed, policy=None)


def _leans_on_bootstrap(rbac: Rbac) -> bool:
    return any(each.role not in rbac for each in rbac.bindings) or any(role.selectors for role in rbac.roles)


def _unread(side: str, source: Source, other: Source) -> Iterator[Diagnostic]:
    theirs = set(map(_identity, other.doubts))
    for each in source.doubts:
        if each.digest:
            # What is the same on both sides hides no change.
            if _identity(each) not in theirs:
                yield each._replace(message=f"on the {side} side, {each.message}", accepted="")
        elif each.code != "unknown-release":
            yield each._replace(accepted="")
