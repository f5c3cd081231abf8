"""The two sides of a diff: loaded, renamed, and brought to a common release."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.access.grants import Grants
from rbacgen.analyses.diff.comparison import Comparison
from rbacgen.analyses.diff.incidental import without_hashes
from rbacgen.analyses.diff.renaming import Renaming
from rbacgen.analyses.diff.unread import condition_of, not_among, unread_parts
from rbacgen.analyses.diff.upgrade import across_releases, own_subjects
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.facts import Fact, Namespace, Workload
from rbacgen.model.objects import Binding, Key, Subject
from rbacgen.model.origin import Origin
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import DEFAULT_RELEASE, Release
from rbacgen.model.settings import parse_feature_gates
from rbacgen.model.space import SettingSpace
from rbacgen.sources.builtin import builtin_policy, builtin_rbac, unknown_release
from rbacgen.sources.loading import load_all
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec, parse_spec
from rbacgen.sources.views import View
from rbacgen.support.text import listed

if TYPE_CHECKING:
    from rbacgen.access.escalation import EscalationGraph


class Sides:
    def __init__(
        self,
        old: str | Sequence[str],
        new: str | Sequence[str],
        options: Options,
        *,
        by_subject: bool,
        all_settings: bool,
        renamed: Iterable[str] | Mapping[str, str],
    ) -> None:
        olds, news = (
            [str(side)] if isinstance(side, str | os.PathLike) else list(side) for side in (old, new)
        )
        if not (olds and news):
            raise RbacgenError("a diff needs an old and a new side", "Give a source for each.")
        renaming, specs = Renaming(renamed), [parse_spec(str(text)) for text in (*olds, *news)]
        # Most of a chart's rules are off by default, and its users choose the values.
        all_settings |= all(each.kind == "helm" and not (each.gates or each.profile) for each in specs)
        self.options, self.all_settings = options, all_settings
        for spec in specs if all_settings else ():
            if spec.gates or spec.profile:
                remedy = "Leave it out. To hold a gate fixed on both sides, use --feature-gates."
                raise RbacgenError(f"{spec.text} names a setting, and --all-settings takes them all", remedy)
        self._release_is_named = bool(options.release or any(spec.release for spec in specs))

        layered = by_subject or all_settings
        sources = load_all([*olds, *news], options, layered=layered, together=len(specs) > 2)
        before, after = _as_one(sources[: len(olds)], options), _as_one(sources[len(olds) :], options)
        for source in (after,) if olds[0] == os.devnull else (before, after):
            if len(specs) > 2 and not (source.declared or source.policy):
                raise RbacgenError(
                    "it holds no roles, bindings or accounts", "Check the paths.", Location(source.name)
                )
        self._is_one_source = is_one_source = _places(specs[: len(olds)]) == _places(specs[len(olds) :])
        self.hides_settings = bool(before.setting and after.conditional.space.gates) and not is_one_source
        """Whether the two sides may differ in another setting than the one that they are in."""
        if renaming:
            before = replace(before, conditional=renaming.applied(before.conditional))
            unused = (f"--map {text} matches nothing on the old side" for text in renaming.unused)
            before = before.noting(*(Diagnostic(text, code="unused-map", severity="note") for text in unused))
        if by_subject:
            before, after = _with_markers_bound(before, after), _with_markers_bound(after, before)
        if is_one_source and (before.release or after.release):
            # Where one source on both sides names no release, it is not meant to take the other side's.
            before, after = (
                replace(each, release=each.release or DEFAULT_RELEASE) for each in (before, after)
            )
        if before.release and after.release and before.release != after.release and not options.no_builtin:
            before, after = across_releases(before, after)
        # Manifests have no release of their own, and the layers beneath the two must not differ for that.
        self.old = replace(before, release=before.release or after.release)
        self.new = replace(after, release=after.release or before.release)

    @property
    def notes(self) -> list[Diagnostic]:
        return [each for side in (self.old, self.new) for each in side.diagnostics if not each.is_doubt]

    @cached_property
    def subjects(self) -> set[Key] | None:
        """Those to report on. None is for all."""
        is_narrowed = self.upgrade and not (self.old.holds_builtin or self.new.holds_builtin)
        return own_subjects(self.own, self.layered) if is_narrowed else None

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
            was, now = (Grants(each.own) if len(each.base) else each.authorizer.table for each in self.views)
            return Comparison(was, now)
        return self._in_every_setting(self.old.conditional, self.new.conditional)

    @cached_property
    def layered(self) -> Comparison:
        """On top of the built-in policy."""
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
    def facts(self) -> tuple[Sequence[Fact], Sequence[Fact]]:
        """A policy or markers cannot list workloads or members, and are taken to have the other side's."""
        was, now = self.layered.old.rbac.facts, self.layered.new.rbac.facts

        def with_others(side: Source, own: Sequence[Fact], theirs: Sequence[Fact]) -> Sequence[Fact]:
            if not (side.policy or side.from_markers) or (self.old.policy and self.new.policy):
                return own
            keys = {each.key for each in own}
            unsaid = (e for e in theirs if not (side.policy and isinstance(e, Namespace) and e.pod_security))
            return (*own, *(each for each in unsaid if each.key not in keys))

        return with_others(self.old, was, now), with_others(self.new, now, was)

    @cached_property
    def graphs(self) -> tuple[EscalationGraph, EscalationGraph]:
        """Who can act as whom in `layered`. The new side's declared steps and assumptions count for both."""
        from rbacgen.sources.reach import escalation_graph

        graph = escalation_graph(self.views[1], all_settings=self.all_settings)
        was, now = self.facts
        # Where no pods are listed any may run, so a namespace's last workload would open chains by going.
        listing = {each.key.namespace for each in now if isinstance(each, Workload) and each.form == "pods"}
        gone = (
            e for e in self.layered.old.rbac.workloads if e.form == "pods" and e.key.namespace not in listing
        )
        now = (*now, *(replace(each, host=(), operator="") for each in gone))

        def on(table: Grants, facts: Sequence[Fact], side: Source) -> EscalationGraph:
            rbac = table.rbac
            return graph.on(
                table if facts == rbac.facts else Grants(Rbac(rbac, rbac.space, facts)), side.release
            )

        return on(self.layered.old, was, self.old), on(self.layered.new, now, self.new)

    @cached_property
    def shared_doubts(self) -> list[Diagnostic]:
        """What was not read, and is the same on both sides."""
        differing = {
            each for each, _ in not_among(self._unread(self.new), self._unread(self.old), self._space)
        }
        return list(self.options.judged(*(each for each in self._unread(self.new) if each not in differing)))

    def doubts(self) -> Iterator[Diagnostic]:
        """What was not read and may differ, whether or not it is accepted."""
        for name, side, other in (("old", self.old, self.new), ("new", self.new, self.old)):
            theirs = [each for each in self._unread(other) if each.digest or self._is_one_source]
            for each, _ in not_among(self._unread(side), theirs, self._space):
                yield each._replace(message=f"on the {name} side, {each.message}", accepted="")
        yield from (each for each in self.shared_doubts if each.accepted and each.digest)

    def _unread(self, side: Source) -> Iterator[Diagnostic]:
        for each in unread_parts(side):
            if self.all_settings or not side.setting or condition_of(each) is ALWAYS:
                yield each
            elif isinstance(each.place, Origin) and side.setting.holds(each.place.condition):
                yield each._replace(place=each.place._replace(condition=ALWAYS))

    @property
    def _space(self) -> SettingSpace:
        return self.own.space or SettingSpace()

    def unknown_release(self, side: Source) -> list[Diagnostic]:
        found = [each for each in side.doubts if each.code == "unknown-release"]
        needs_none = side.holds_builtin or (self.options.no_builtin and not self.upgrade)
        if side.release and not needs_none and (doubt := unknown_release(side.release)):
            # A policy's own history may go further back than the bundled data.
            is_past = side.policy and side.release < builtin_policy().releases[0]
            found += [doubt] if not is_past or _leans_on_builtin(side.rbac) else []
        return found


def _places(specs: Sequence[Spec]) -> list[tuple[str, str, str]]:
    return sorted((each.kind, each.revision, os.path.realpath(each.location)) for each in specs)


def _as_one(sources: Sequence[Source], options: Options) -> Source:
    source = sources[0] if len(sources) == 1 else View(sources, options).as_source()
    from_markers = all(each.from_markers for each in sources)
    return replace(source, conditional=without_hashes(source.conditional), from_markers=from_markers)


def _with_markers_bound(side: Source, other: Source) -> Source:
    """Markers make roles and no binding, so by subject all that the other side grants would seem lost."""
    if not side.from_markers or other.from_markers:
        return side
    roles = side.rbac.roles
    message = f"nobody holds {listed([each.key for each in roles])}, as markers make no binding"
    subjects = [each for each in Grants(other.rbac).subjects if each.kind == "ServiceAccount"]
    if len(subjects) != 1:
        remedy = "Add the manifests that bind it to that side, with --old or --new, or compare by role."
        raise RbacgenError(message, remedy, Location(side.name))
    ((kind, namespace, name),) = subjects
    bindings = (
        Binding(f"{each.kind}Binding", each.name, each.namespace, role_kind=each.kind, role_name=each.name)
        for each in roles
    )
    bound = (replace(each, subjects=(Subject(kind, name, namespace),)) for each in bindings)
    said = Diagnostic(
        f"{message}; it is compared as if {subjects[0]} did", code="unbound-role", severity="warning"
    )
    return replace(side, conditional=Rbac((*roles, *bound))).noting(said)


def _leans_on_builtin(rbac: Rbac) -> bool:
    return any(each.role not in rbac for each in rbac.bindings) or any(role.selectors for role in rbac.roles)
