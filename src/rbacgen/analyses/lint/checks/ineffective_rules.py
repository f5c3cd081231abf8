"""Look at every rule by itself, in every release that has it, for entries that match nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from typing import TYPE_CHECKING

from rbacgen.analyses.lint.finding import Check, Finding, in_order
from rbacgen.analyses.lint.misspelling import RuleChecker
from rbacgen.analyses.lint.rule_context import Flaw
from rbacgen.analyses.lint.vocabulary import Vocabulary
from rbacgen.analyses.lint.witnesses import Witnesses
from rbacgen.catalogue import bundled
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, Since, all_of, any_of, constant, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import AGGREGATE_TO, Key, Role, Rule
from rbacgen.model.parts import presence
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release

if TYPE_CHECKING:
    from rbacgen.analyses.lint.config import LintSettings
    from rbacgen.sources.source import Source
    from rbacgen.sources.views import View

MOST_CONDITIONS = 8
"""A rule with more conditions inside its lists is judged whole, and under each of them alone."""


def dead_rules(view: View, settings: LintSettings | None = None, most: int | None = None) -> list[Finding]:
    """The unwaived warnings of rules that match nothing. `settings` defaults to the project's.

    For speed, a rule is judged only by the nearest release that has it. It stops after `most` of them.
    """
    found = ineffective_rules(view, every_release=False)
    warnings = (finding for finding in found if finding.at_least("warning"))
    if (first := next(warnings, None)) is None:
        return []
    from rbacgen.analyses.lint.config import LintSettings
    from rbacgen.analyses.lint.waivers import Waivers

    settings = settings or LintSettings.of(view.options.config)
    waivers = Waivers(view, settings)
    kept = settings.applied(finding for finding in chain([first], warnings) if not waivers.answer(finding))
    return in_order(islice((finding for finding in kept if finding.at_least("warning")), most))


def ineffective_rules(view: View, *, every_release: bool = True) -> Iterator[Finding]:
    chosen = RuleChecker(Vocabulary.of(view.catalogue, view.release))
    confined = _confined_cluster_roles(view)
    whole = view.own_conditional.space if len(view.sources) > 1 else None
    for source in view.sources:
        witnesses = Witnesses(view, whole or source.conditional.space)
        found = _SourceRules(source, chosen, every_release).findings(confined)
        yield from witnesses.shown(e for e in found if not witnesses.is_users(e.word, e.condition))


class _SourceRules:
    def __init__(self, source: Source, chosen: RuleChecker, every_release: bool) -> None:
        self._rbac = source.conditional
        self._every_release = every_release
        release = source.release or chosen.words.release
        dated = filter(None, self._rbac.space.releases)
        self._releases = sorted(dated, key=lambda each: abs(each.minor - release.minor)) or [release]
        self._checkers = {release: chosen}
        self._custom = [
            each for each in chosen.words.catalogue.resources if chosen.words.catalogue.is_custom(each.group)
        ]
        self._homes: dict[Condition, Release] = {}

    def findings(self, confined: Mapping[str, Condition]) -> Iterator[Finding]:
        by_key: dict[Key, list[Role]] = {}
        for role in self._rbac.roles:
            by_key.setdefault(role.key, []).append(role)
        for versions in by_key.values():
            yield from self._of_role(versions, confined)

    def _of_role(self, versions: Iterable[Role], confined: Mapping[str, Condition]) -> Iterable[Finding]:
        # An overlay splits a role by condition, and a rule must not be faulted once for each part.
        said: dict[tuple[object, ...], Finding] = {}
        undated = self._checker(self._releases[0]) if len(self._releases) == 1 else None
        for role in versions:
            if role.from_server and role.selectors:
                continue
            namespaced = ALWAYS if role.namespace else confined.get(role.name, NEVER)
            siblings = None
            for rule in role.rules:
                # Most rules have one form, one release and no flaw.
                if undated and not rule.guards and not undated.flaws(rule, namespaced is not NEVER):
                    continue
                if rule.origin.bundled or rule.origin.is_builtin:
                    continue
                for check, flaw, when in self._flaws(role, rule, namespaced):
                    siblings = siblings or PermissionSet(written(role))
                    for finding in map(check.of, _findings(role, rule, flaw, when, siblings)):
                        key = (check, rule.origin[:2], flaw[:2], finding.facts, finding.severity)
                        first = said.setdefault(key, finding)
                        said[key] = first._replace(condition=first.condition | finding.condition)
        return said.values()

    def _flaws(
        self, role: Role, rule: Rule, namespaced: Condition
    ) -> Iterator[tuple[Check, Flaw, Condition]]:
        """Those of the nearest release first."""
        dated = len(self._releases) > 1
        forms = list(self._forms(rule)) if rule.guards else [(rule, ALWAYS)]
        for release in self._judged_in(role, rule) if dated else self._releases:
            for form, rendered in forms:
                for check, flaw in self._checker(release).flaws(form, namespaced is not NEVER):
                    when = self._when_written(role, rule, flaw) & rendered
                    if check.name == "out-of-scope":
                        when &= namespaced
                    elif check.name == "not-served":
                        when = substitute(when, self._in_judged_release)
                    if dated and self._every_release:
                        following = Release(release.major, release.minor + 1)
                        yield check, flaw, when & Since(release) & ~Since(following)
                    elif not dated or self._home(when) == release:
                        yield check, flaw, when

    def _in_judged_release(self, atom: Condition) -> Condition:
        """A chart may ask the cluster for its release, or for a version that Kubernetes has retired."""
        if not (isinstance(atom, Gate) and atom.test):
            return atom
        group, _, version = str(atom.test.operand).partition("/")
        if atom.test.function == "api" and "beta" in version:
            return NEVER if group in self._checker(self._releases[0]).words.builtin_groups else atom
        return constant(atom.default(None)) if atom.test.function == "since" else atom

    def _forms(self, rule: Rule) -> Iterator[tuple[Rule, Condition]]:
        """What the rule's own conditions can leave of it, the fullest first.

        Whether an entry is of use depends on those beside it: `create` needs a resource that takes it.
        """
        conditions = list(dict.fromkeys(guard.condition for guard in rule.guards))
        if not self._every_release:
            yield rule, ALWAYS
            return
        choices: Iterable[Sequence[bool]] = product((True, False), repeat=len(conditions))
        if len(conditions) > MOST_CONDITIONS:
            yield rule, ALWAYS
            choices = ([each is alone for each in conditions] for alone in (*conditions, None))
        for choice in choices:
            holds = dict(zip(conditions, choice, strict=True))
            off = {(guard.field, guard.value) for guard in rule.guards if not holds[guard.condition]}
            left = {f: tuple(word for word in getattr(rule, f) if (f, word) not in off) for f, _ in off}
            if all(left.values()):
                form = replace(rule, guards=(), **left)  # type: ignore[arg-type]
                yield form, all_of(each if is_on else ~each for each, is_on in holds.items())

    def _when_written(self, role: Role, rule: Rule, flaw: Flaw) -> Condition:
        guards = (
            each.condition for each in rule.guards if (each.field, each.value) == (flaw.field, flaw.entry)
        )
        return role.origin.condition & presence(rule) & all_of(guards)

    def _judged_in(self, role: Role, rule: Rule) -> Sequence[Release]:
        if self._every_release:
            return self._releases
        whole = role.origin.condition & rule.origin.condition
        homes = {self._home(whole), *(self._home(whole & guard.condition) for guard in rule.guards)}
        return sorted(homes, key=self._releases.index)

    def _home(self, condition: Condition) -> Release:
        """The nearest release in which the condition can hold."""
        if condition not in self._homes:
            space = self._rbac.space
            possible = (each for each in self._releases if space.in_release(each).possible(condition))
            self._homes[condition] = next(possible, self._releases[0])
        return self._homes[condition]

    def _checker(self, release: Release) -> RuleChecker:
        if release not in self._checkers:
            self._checkers[release] = RuleChecker(
                Vocabulary(bundled(release).with_resources(self._custom), release)
            )
        return self._checkers[release]


def _findings(
    role: Role, rule: Rule, flaw: Flaw, when: Condition, siblings: PermissionSet
) -> Iterator[Finding]:
    beside = rule.resources + rule.urls if flaw.field != "resources" else rule.groups
    facts = tuple(f"{flaw.entry} with {each}" for each in beside) or (flaw.entry,)
    message, severity = flaw.message + flaw.advice, flaw.severity or "warning"
    finding = Finding(
        str(role.key), rule.origin, message, facts, severity, when, word=flaw.entry, cause=message
    )
    granted = all_of(map(siblings.when_covers, flaw.instead)) if flaw.instead else NEVER
    if granted is not ALWAYS:
        yield finding._replace(condition=when & ~granted)
    if granted is not NEVER:
        message = f"{flaw.message}; the role grants what was meant anyway"
        yield finding._replace(message=message, severity="note", condition=when & granted)


def _confined_cluster_roles(view: View) -> dict[str, Condition]:
    """When only RoleBindings refer to each ClusterRole, unless it feeds an aggregated role."""
    # A binding that was refused may be the very one that hands a role out cluster-wide.
    if any(
        each.object.startswith("ClusterRoleBinding/") for source in view.sources for each in source.problems
    ):
        return {}
    parts: list[Rbac] = [source.conditional for source in view.sources]
    within: dict[str, list[Condition]] = {}
    everywhere: dict[str, list[Condition]] = {}
    for rbac in parts:
        for binding in rbac.bindings:
            if binding.role_kind == "ClusterRole":
                found = within if binding.namespace else everywhere
                found.setdefault(binding.role_name, []).append(binding.origin.condition)
    if not within:
        return {}
    roles = [(role, role.origin.condition) for rbac in parts for role in rbac.roles if not role.namespace]
    asking: dict[str | None, list[Condition]] = {}
    for role, present in roles:
        for selector in role.selectors or ():
            keys = [*dict(selector.labels), *(each.key for each in selector.requirements)]
            for key in (None,) if selector.selects(()) else keys:
                asking.setdefault(key, []).append(present)
    asked = {key: any_of(conditions) for key, conditions in asking.items()}
    for role, present in roles:
        if role.name in within:
            fed = (
                ALWAYS if key.startswith(AGGREGATE_TO) else asked.get(key, NEVER) for key, _ in role.labels
            )
            everywhere.setdefault(role.name, []).append(present & any_of([asked.get(None, NEVER), *fed]))
    return {name: any_of(bound) & ~any_of(everywhere.get(name, ())) for name, bound in within.items()}
