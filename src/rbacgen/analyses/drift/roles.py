"""Drift that reaches the policy through aggregation, and through the built-in roles that it uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from rbacgen.access.aggregation import Selection
from rbacgen.access.grants import NOTHING, Grants
from rbacgen.analyses.diff.comparison import Collector
from rbacgen.analyses.diff.objects import ObjectChange, selected_keys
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
    """A merge patch that mends a role or, if the role is missing, its whole manifest."""

    role: Key
    fields: dict[str, Any]
    is_missing: bool = False


def rules_patch(role: Role) -> Repair:
    return Repair(role.key, {"rules": list(map(rule_manifest, role.rules))})


def _is_about_kubernetes(permissions: PermissionSet) -> bool:
    """Whether any is on a resource of Kubernetes' own."""
    groups = (group for rule in permissions.rules for group in rule.groups)
    return any(group == "*" or any(each.served for each in bundled().in_group(group)) for group in groups)


def warning(code: str, message: str, about: Key | str = "") -> Diagnostic:
    return Diagnostic(
        message, object=str(about), code=code, severity="error" if code in DOUBTS else "warning"
    )


class RoleDrift:
    """`stock` is the bootstrap policy in every setting that the cluster may run with.

    Without it, a built-in role is only checked for being wider than in `base`.
    """

    def __init__(
        self,
        declared: Rbac,
        live: Rbac,
        base: Rbac,
        stock: Rbac | None,
        ownership: Ownership,
        whole: bool,
    ) -> None:
        self._declared, self._live, self._base, self._ownership = declared, live, base, ownership
        self._stock, self._whole = stock or base, whole
        self._knows_the_minimum = stock is not None
        # A few objects tell little about their cluster, and a release without data has roles of its own.
        self._judges_built_in = (whole or bool(ownership)) and self._stock.space.exhaustive
        self._known = Rbac((*base.roles, *declared.roles))
        self._as_known, self._as_live = Grants(self._known), Grants(Rbac(live.roles))
        self.changes = Collector()
        self.objects: list[ObjectChange] = []
        self.repairs: list[Repair] = []
        self.doubts: list[Diagnostic] = []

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
        if stored is None:
            if self._whole and self._judges_built_in:
                self._changed(role.key, NOTHING, self._certain_rules(role.key))
                self.objects.append(ObjectChange(role.key, "removed", "it feeds a role that the policy uses"))
                self.repairs.append(Repair(role.key, to_manifest(role), is_missing=True))
        elif not select_alike(role, stored) and (role.selectors or stored.selectors):
            if not self._judges_built_in:
                message = f"{role.key}, which the policy uses, does not aggregate as the built-in one does"
                self.doubts.append(warning("built-in-role", message, role.key))
                self._foreign(role, stored, self._as_live.aggregation.selection.of(stored))
                return
            was, now = self._as_known.of_role(role.key), self._as_live.of_role(role.key)
            self._changed(role.key, now - was, was - now)
            self.objects.append(
                ObjectChange(role.key, "changed", "its aggregationRule is not the built-in one")
            )
            restored = {
                "aggregationRule": to_manifest(role).get("aggregationRule"),
                **rules_patch(role).fields,
            }
            self.repairs.append(Repair(role.key, restored))
        elif role.selectors is None:
            now = PermissionSet(stored.rules)
            extra, lacking = now - self._possible_rules(role.key), self._certain_rules(role.key) - now
            how = " and ".join(word for word, some in (("wider", extra), ("narrower", lacking)) if some)
            if not self._judges_built_in:
                for some, noun in ((extra, "more permission"), (lacking, "fewer permission")):
                    if some:
                        amount = counted(some.count(), noun)
                        message = (
                            f"{role.key}, which the policy binds, has {amount} than in the bootstrap policy"
                        )
                        self.doubts.append(warning("built-in-role", message, role.key))
            elif how:
                self._changed(role.key, extra, lacking)
                detail = f"the policy uses it, and it is {how} than in the bootstrap policy"
                self.objects.append(ObjectChange(role.key, "changed", detail))
                # What other gates or releases may have put there stays.
                kept = (self._possible_rules(role.key) & now).distinct().rules if extra else stored.rules
                self.repairs.append(rules_patch(replace(role, rules=(*kept, *lacking.rules))))

    def _possible_rules(self, key: Key) -> PermissionSet:
        space = self._stock.space
        return PermissionSet(each.rule for each in self._written(key) if space.possible(each.condition))

    def _certain_rules(self, key: Key) -> PermissionSet:
        space = self._stock.space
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
        for key in dict.fromkeys(role.key for role in self._stock.roles):
            if (stored := self._live.role(key)) and key not in self._declared:
                written = self._written(key)
                dated = (each.rule for each in written if each.condition is not ALWAYS)
                seen |= {written.when_covers(rule): None for rule in dated if rule in stored.rules}
        # An upgraded cluster keeps its old rules, which may contradict the new ones.
        evidence = all_of(filter(self._stock.space.possible, seen))
        return evidence if self._stock.space.possible(evidence) else ALWAYS

    def _written(self, key: Key) -> PermissionSet:
        versions = [each for each in self._stock.versions(key) if isinstance(each, Role)]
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
            amount, names = counted(more.count(), "more permission"), _names(foreign)
            message = f"{role.key} aggregates {amount} from what is not declared: {names}"
            is_add_on = role.key not in self._declared and not _is_about_kubernetes(more)
            self.doubts.append(warning("add-on-feeder" if is_add_on else "foreign-feeder", message, role.key))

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
        if not (unsupplied := PermissionSet(stored.rules) - supplied):
            return
        # The controller overwrites a role's rules only while some other role feeds it.
        if self._whole and not fed:
            self._changed(role.key, unsupplied, NOTHING)
            self.repairs.append(rules_patch(role))
        else:
            message = f"{role.key} is aggregated, yet has rules that no role it selects supplies"
            self.doubts.append(warning("unaggregated-rules", message, role.key))

    def _undeclared_feeding(self) -> None:
        """A label that somebody added can hand a declared role's rules to all who hold an aggregated one."""
        selection = self._as_live.aggregation.selection
        for role in self._live.roles:
            if role.selectors is None or role.key in self._used or self._ownership.ignores(role.key):
                continue
            lent = [
                each
                for each in selection.of(role)
                if (wanted := self._declared.role(each.key)) and not selection.selects(role, wanted)
                if not self._ownership.ignores(each.key)
            ]
            detail = f"it feeds {role.key}, through labels that are not declared"
            if lent := [each for each in lent if not (self._ownership and self._relabel(each, role, detail))]:
                message = f"through labels that are not declared, {role.key} has the rules of {_names(lent)}"
                self.doubts.append(warning("lent-role", message, role.key))

    def _changed(self, role: Key, gained: PermissionSet, lost: PermissionSet) -> None:
        self.changes.add("granted", self.changes.beyond(gained, NOTHING), (role, role.namespace))
        self.changes.add("revoked", self.changes.beyond(lost, NOTHING), (role, role.namespace))


def _names(roles: Sequence[Role]) -> str:
    return listed([role.name for role in roles], _ROLES_NAMED)
