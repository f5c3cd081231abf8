"""Drift that reaches the policy through aggregation, and through the built-in roles that it uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from rbacgen.access.aggregation import Selection
from rbacgen.access.grants import NOTHING, Grants
from rbacgen.analyses.diff.comparison import Collector
from rbacgen.analyses.diff.incidental import selected_keys
from rbacgen.analyses.diff.objects import ObjectChange
from rbacgen.analyses.drift.objects import select_alike
from rbacgen.analyses.drift.ownership import Ownership
from rbacgen.catalogue import bundled
from rbacgen.doubts import DOUBTS
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, Condition, all_of
from rbacgen.model.manifest import rule_manifest, to_manifest
from rbacgen.model.objects import Key, Role
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.model.rbac import Rbac
from rbacgen.support.text import counted, listed

_ROLES_NAMED = 5


class Repair(NamedTuple):
    """A merge patch that mends an object or, if that is missing, its whole manifest."""

    key: Key
    fields: dict[str, Any]
    is_missing: bool = False


def rules_patch(role: Role) -> Repair:
    return Repair(role.key, {"rules": list(map(rule_manifest, role.rules))})


def _is_about_kubernetes(permissions: PermissionSet) -> bool:
    """Whether any is on a resource of Kubernetes' own."""
    groups = (group for rule in permissions.rules for group in rule.groups)
    return any(group == "*" or any(each.served for each in bundled().in_group(group)) for group in groups)


def remark(code: str, message: str, about: Key | str = "", remedy: str = "") -> Diagnostic:
    """A doubt if its code is one, and otherwise a warning."""
    return Diagnostic(message, remedy, None, str(about), code, "error" if code in DOUBTS else "warning")


class RoleDrift:
    """`builtin` is the built-in policy in every setting that the cluster may run with.

    Without it, a built-in role is only checked for being wider than in `base`.
    """

    def __init__(
        self,
        declared: Rbac,
        live: Rbac,
        base: Rbac,
        builtin: Rbac | None,
        ownership: Ownership,
        whole: bool,
    ) -> None:
        self._declared, self._live, self._base, self._ownership = declared, live, base, ownership
        self._builtin, self._whole = builtin or base, whole
        self._knows_the_minimum = builtin is not None
        # A release without data has roles of its own. That is a doubt already.
        self._judges_built_in = self._builtin.space.exhaustive
        self._known = Rbac((*base.roles, *declared.roles))
        self._as_known, self._as_live = Grants(self._known), Grants(Rbac(live.roles))
        self.changes = Collector()
        self.objects: list[ObjectChange] = []
        self.repairs: list[Repair] = []
        self.remarks: list[Diagnostic] = []

        bound = {binding.role for binding in declared.bindings if not ownership.ignores(binding.key)}
        used = [role for role in self._known.roles if role.key in bound or role.key in declared]
        selection = self._as_known.aggregation.selection
        self._used = {
            each.key: each
            for role in used
            if role.key in live and not ownership.ignores(role.key)
            for each in (role, *selection.feeders(role))
            if not ownership.ignores(each.key)
        }
        self._both = Selection((*self._known.roles, *live.roles))
        for key, role in sorted(self._used.items()):
            stored = live.role(key)
            if key not in declared:
                self._built_in(role, stored)
            if stored and select_alike(role, stored):
                self._feeders(role, stored)
                self._stored_rules(role, stored)
        self._undeclared_feeding()

    def _built_in(self, role: Role, stored: Role | None) -> None:
        key = role.key
        if stored is None:
            if not self._whole:
                return
            gained, lost = NOTHING, self._certain_rules(key)
            change = ObjectChange(key, "removed", "it feeds a role that the policy uses")
            repair = Repair(key, to_manifest(role), is_missing=True)
        elif select_alike(role, stored):
            return
        elif role.selectors or stored.selectors:
            was, now = self._as_known.of_role(key), self._as_live.of_role(key)
            gained, lost = now - was, was - now
            change = ObjectChange(key, "changed", "its aggregationRule is not the built-in one")
            selection = {"aggregationRule": to_manifest(role).get("aggregationRule")}
            repair = Repair(key, selection | rules_patch(role).fields)
        else:
            now = PermissionSet(stored.rules)
            gained, lost = now - self._possible_rules(key), self._certain_rules(key) - now
            if not (how := " and ".join(w for w, some in (("wider", gained), ("narrower", lost)) if some)):
                return
            change = ObjectChange(
                key, "changed", f"the policy uses it, and it is {how} than in the built-in policy"
            )
            # What other gates or releases may have put there stays.
            kept = (self._possible_rules(key) & now).distinct().rules if gained else stored.rules
            repair = rules_patch(replace(role, rules=(*kept, *lost.rules)))
        if self._judges_built_in:
            self._changed(key, gained, lost)
            self.objects.append(change)
            self.repairs.append(repair)
        else:
            message = f"{key}, which the policy uses, differs from that of the release that stands in"
            self.remarks.append(remark("built-in-role", message, key))

    def _possible_rules(self, key: Key) -> PermissionSet:
        space = self._builtin.space
        return PermissionSet(each.rule for each in self._written(key) if space.possible(each.condition))

    def _certain_rules(self, key: Key) -> PermissionSet:
        space = self._builtin.space
        if not self._knows_the_minimum:
            return NOTHING
        written = self._written(key)
        return PermissionSet(
            each.rule for each in written if space.implies(self._inferred_setting, each.condition)
        )

    @cached_property
    def _inferred_setting(self) -> Condition:
        """What the rules of the cluster's built-in roles tell of its release and its gates."""
        seen: dict[Condition, None] = {}
        for key in dict.fromkeys(role.key for role in self._builtin.roles):
            if (stored := self._live.role(key)) and key not in self._declared:
                written = self._written(key)
                dated = (each.rule for each in written if each.condition is not ALWAYS)
                seen |= {written.when_covers(rule): None for rule in dated if rule in stored.rules}
        # An upgraded cluster keeps its old rules, which may contradict the new ones.
        evidence = all_of(filter(self._builtin.space.possible, seen))
        return evidence if self._builtin.space.possible(evidence) else ALWAYS

    def _written(self, key: Key) -> PermissionSet:
        versions = [each for each in self._builtin.versions(key) if isinstance(each, Role)]
        # A role that is there need not be asked whether it may be.
        return PermissionSet(
            each.narrowed(role.origin.condition if len(versions) > 1 else ALWAYS)
            for role in versions
            for each in written(role)
        )

    def _feeders(self, role: Role, stored: Role) -> None:
        meant = {each.key: each for each in self._as_known.aggregation.selection.of(role)}
        actual = {each.key: each for each in self._as_live.aggregation.selection.of(stored)}
        known, foreign, gained, lost = self._as_known.of_role(role.key), [], [], []
        for key, feeder in actual.items():
            if key in meant or self._ownership.ignores(key):
                continue
            ours = (
                key in self._known or self._ownership.owns(feeder) or self._is_unwanted_feeder(feeder, role)
            )
            if ours and self._relabel(
                feeder, role, f"it feeds {role.key}, through labels that are not declared"
            ):
                gained.append(self._as_live.of_role(key))
            else:
                foreign.append(feeder)
        for key in sorted(meant.keys() - actual.keys()):
            # A declared feeder's labels are its own drift.
            found = None if key in self._declared or self._ownership.ignores(key) else self._live.role(key)
            if found and self._relabel(
                found, role, f"it no longer feeds {role.key}, as its labels have changed"
            ):
                lost.append(self._as_known.of_role(key))
        if gained or lost:
            remaining = PermissionSet.union(map(self._as_live.of_role, actual))
            self._changed(
                role.key, PermissionSet.union(gained) - known, PermissionSet.union(lost) - remaining
            )
        self._foreign(role, stored, foreign)

    def _is_unwanted_feeder(self, feeder: Role, role: Role) -> bool:
        """An add-on may feed its own resources to a built-in role, which is what that role is for."""
        if not self._ownership or role.key in self._declared:
            return bool(self._ownership)
        return _is_about_kubernetes(self._as_live.of_role(feeder.key) - self._as_known.of_role(role.key))

    def _foreign(self, role: Role, stored: Role, foreign: Sequence[Role]) -> None:
        fed = PermissionSet.union(self._as_live.of_role(each.key) for each in foreign)
        if copied := set(stored.rules):
            fed = fed.where(lambda each: each.rule in copied)
        if more := fed - self._as_known.of_role(role.key):
            amount, names = (
                counted(more.count(), "more permission"),
                listed([each.name for each in foreign], _ROLES_NAMED),
            )
            message = f"{role.key} aggregates {amount} from what is not declared: {names}"
            is_add_on = role.key not in self._declared and not _is_about_kubernetes(more)
            self.remarks.append(remark("add-on-feeder" if is_add_on else "foreign-feeder", message, role.key))

    def _relabel(self, feeder: Role, role: Role, detail: str) -> bool:
        """Put back the labels that the role selects by. False if that would not change what it selects."""
        original = self._known.role(feeder.key)
        wanted, present = dict(original.labels if original else ()), dict(feeder.labels)
        keys = selected_keys(role.selectors or ())
        patch = {key: wanted.get(key) for key in sorted(keys) if wanted.get(key) != present.get(key)}
        labels = tuple((key, value) for key, value in (present | patch).items() if value is not None)
        if self._both.selects(role, feeder) == self._both.selects(role, replace(feeder, labels=labels)):
            return False
        self.objects.append(ObjectChange(feeder.key, "changed", detail))
        self.repairs.append(Repair(feeder.key, {"metadata": {"labels": patch}}))
        return True

    def _stored_rules(self, role: Role, stored: Role) -> None:
        """A known feeder counts even if it has drifted, since that is reported as its own drift."""
        feeders = self._both.of(stored)
        fed = [rule for feeder in feeders for rule in feeder.rules]
        supplied = PermissionSet([*role.rules, *fed]) | self._as_known.of_role(role.key)
        if role.key not in self._declared:
            supplied |= PermissionSet.union(
                self._possible_rules(each.key) for each in self._both.feeders(stored)
            )
        unsupplied = PermissionSet(stored.rules) - supplied
        if unsupplied and not (self._whole and (self._judges_built_in or role.key in self._declared)):
            message = f"{role.key} is aggregated, yet has rules that no role it selects supplies"
            self.remarks.append(remark("unaggregated-rules", message, role.key))
            return
        # The controller overwrites a role's rules only while some other role feeds it.
        lacking = NOTHING if fed else PermissionSet(role.rules) - PermissionSet(stored.rules)
        if unsupplied or lacking:
            self._changed(role.key, unsupplied, lacking)
            kept = (supplied & PermissionSet(stored.rules)).distinct().rules if fed else role.rules
            self.repairs.append(rules_patch(replace(role, rules=kept)))

    def _undeclared_feeding(self) -> None:
        """A label that somebody added can hand a declared role's rules to all who hold an aggregated one."""
        selection = self._as_live.aggregation.selection
        for role in self._live.roles:
            if role.selectors is None or role.key in self._used or self._ownership.ignores(role.key):
                continue
            for each in selection.of(role):
                wanted = self._declared.role(each.key)
                if wanted and not (selection.selects(role, wanted) or self._ownership.ignores(each.key)):
                    self._relabel(each, role, f"it feeds {role.key}, through labels that are not declared")

    def _changed(self, role: Key, gained: PermissionSet, lost: PermissionSet) -> None:
        self.changes.add("granted", self.changes.beyond(gained, NOTHING), (role, role.namespace))
        self.changes.add("revoked", self.changes.beyond(lost, NOTHING), (role, role.namespace))
