"""Bindings and workloads that lead nowhere, and roles that nothing leads to."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from rbacgen.analyses.lint.checks.requests import out_of_scope
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.own_accounts import if_made
from rbacgen.analyses.lint.rule_context import RuleContext
from rbacgen.analyses.lint.spelling import Speller, or_else
from rbacgen.analyses.lint.vocabulary import Vocabulary
from rbacgen.analyses.lint.witnesses import LONGEST_CONDITION
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.objects import AGGREGATE_TO, Account, Key, Role, Rule
from rbacgen.model.origin import Origin
from rbacgen.support.text import listed

_BOOTSTRAPPED = "kubernetes.io/bootstrapping"


class _Directory:
    """The objects of one kind, whatever their conditions, to say what a reference was meant to find."""

    def __init__(self, context: LintContext, kind: type[Role | Account]) -> None:
        self._context = context
        self._refused = {problem.object for source in context.view.sources for problem in source.problems}
        self.namespaces = {item.namespace for item in context.own if isinstance(item, kind)}
        self.by_name: dict[str, list[Key]] = {}
        for key in sorted({item.key for item in context.rbac.objects if isinstance(item, kind)}):
            self.by_name.setdefault(key.name, []).append(key)

    def is_refused(self, key: Key) -> bool:
        """Whether it is there but invalid, which is reported as that."""
        return str(key) in self._refused

    def advice(self, key: Key, otherwise: str) -> str:
        if self._context.rbac.versions(key):
            when = f"when {self._context.space.simplified(self._context.exists(key))}"
            return f"; it is declared only {when if len(when) <= LONGEST_CONDITION else 'in other settings'}"
        if key.name in self.by_name:
            return f"; there is {listed(self.by_name[key.name], 2)}"
        return or_else(self._speller.slip(key.name), otherwise)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.by_name)


@SOURCE_CHECKS.check("missing-role", "warning", "A binding refers to a role that does not exist")
def missing_role(context: LintContext) -> Iterator[Finding]:
    """A `roleRef` resolves nowhere, so the binding grants nothing, until somebody creates a role of that
    name. Correct the name or the kind, or lint the role's source too. Between two charts of one project it
    is a note.
    """
    absent = {
        role: ~there for role in context.bindings_by_role if (there := context.exists(role)) is not ALWAYS
    }
    if not absent:
        return
    directory = _Directory(context, Role)
    for role in (each for each in absent if not directory.is_refused(each)):
        advice = directory.advice(role, "declare it, or lint it together with this source")
        message = f"{role} does not exist, so the binding grants nothing{advice}"
        for binding in context.bindings_by_role[role]:
            finding = context.about(binding, message, (str(role),), when=absent[role], word=role.name)
            if not context.witnesses.is_users(role.name, finding.condition):
                yield finding


@SOURCE_CHECKS.check(
    "undeclared-account", "warning", "A binding or a workload names an account that is declared nowhere"
)
def undeclared_account(context: LintContext) -> Iterator[Finding]:
    """A workload runs as a ServiceAccount that the sources lack, or a binding names one though they declare
    others. Usually it was renamed. For a binding it is a note if they declare none in that namespace. It
    is also a note if its namesake is in `default` and may get its namespace at install, or if a chart's
    `serviceAccount.create` is off, which leaves the account to you.
    """
    workloads = [each for each in context.rbac.workloads if each.form == "pods"]
    named = {*context.as_written.subjects, *(each.account for each in workloads)}
    lacking = {key: when for key in named if (when := _when_lacking(context, key)) is not NEVER}
    if not lacking:
        return
    directory = _Directory(context, Account)

    def findings(
        key: Key, account: Key, origin: Origin, when: Condition, effect: str = ""
    ) -> Iterator[Finding]:
        if context.witnesses.is_users(str(account), when & lacking[account]):
            return
        namesakes = directory.by_name.get(account.name, ())
        advice = directory.advice(account, "declare it, or correct the name")
        likely = bool(namesakes or effect) or account.namespace in directory.namespaces
        if account.namespace != "default" and Key(account.kind, "default", account.name) in namesakes:
            # An account that names no namespace gets one when it is installed.
            likely, advice = False, f"{advice}: if that one is installed elsewhere, give --default-namespace"
        fault = "does not exist" if context.rbac.versions(account) else "is declared nowhere"
        name, when = (str(account),), when & lacking[account]
        message = f"{account} {fault}{effect}{advice}"
        finding = Finding(
            str(key), origin, message, name, related=name, word=account.name, subjects=(account,)
        )
        doubtful = if_made(context.exists(account)) | ~if_made(when, by_default=True) if likely else ALWAYS
        yield finding._replace(condition=when & ~doubtful)
        yield finding._replace(condition=when & doubtful, severity="note")

    for bound in context.as_written.bound if directory.namespaces else ():
        if bound.subject in lacking and not directory.is_refused(bound.subject):
            origin = bound.origin if bound.origin.file else bound.binding.origin
            yield from findings(bound.binding.key, bound.subject, origin, bound.condition)
    for each in workloads:
        if each.account in lacking and not directory.is_refused(each.account):
            effect = ", so no pod of this workload can be made"
            yield from findings(each.key, each.account, each.origin, each.origin.condition, effect)


def _when_lacking(context: LintContext, key: Key) -> Condition:
    if key.kind != "ServiceAccount" or key.name == "default" or (exists := context.exists(key)) is ALWAYS:
        return NEVER
    # The control plane makes its own accounts, and a Controller says whether one is made elsewhere.
    bound = (each for alike in context.grants.bindings_of(key).values() for each in alike)
    return ~exists & ~any_of(e.condition for e in bound if e.binding.of_controller or e.origin.is_builtin)


@SOURCE_CHECKS.check("futile-binding", "warning", "A RoleBinding hands out a role that is all cluster-scoped")
def futile_binding(context: LintContext) -> Iterator[Finding]:
    """A RoleBinding hands out a role that has only cluster-scoped rules, such as `system:auth-delegator`.
    Use a ClusterRoleBinding.
    """
    for role, holders in context.grants.by_role.items():
        if role.namespace or not any(each.namespace and not each.origin.is_builtin for each in holders):
            continue
        rules = context.grants.of_role(role)
        useful = any_of(
            each.condition for each in rules if not _is_out_of_scope(each.rule, context.vocabulary)
        )
        if useful is ALWAYS:
            continue
        futile = ~useful & any_of(each.condition for each in rules)
        # A role of the source that only RoleBindings use has each such rule reported as out-of-scope.
        if any(not each.origin.is_builtin for each in context.rbac.versions(role)):
            futile &= any_of(each.condition for each in holders if not each.namespace)
        bindings = {id(each.binding): each.binding for each in holders if each.namespace}
        for binding in bindings.values():
            listing = any_of(
                each.condition for each in context.grants.subjects_of(binding) if not each.origin.is_builtin
            )
            message = f"all that {role} grants is outside any namespace; bind it with a ClusterRoleBinding"
            yield context.about(binding, message, (str(role),), when=futile & listing, word=role.name)


def _is_out_of_scope(rule: Rule, words: Vocabulary) -> bool:
    return {flaw.entry for flaw in out_of_scope(RuleContext(rule, True, words))} == {
        *rule.resources,
        *rule.urls,
    }


@SOURCE_CHECKS.check("unbound-role", "note", "Nothing binds or selects a role")
def unbound_role(context: LintContext) -> Iterator[Finding]:
    """Nothing binds or selects the role. Bind it, or drop it. Sources with no binding at all are left
    alone, and so are roles labelled to feed `view`, `edit` or `admin`.
    """
    # Roles with no binding beside them are plainly there for others to bind.
    problems = (problem for source in context.view.sources for problem in source.problems)
    if all(each.origin.is_builtin for each in context.bindings) or any(
        each.object.partition("/")[0].endswith("Binding") for each in problems
    ):
        return
    used: dict[Key, list[Condition]] = {}
    for binding in context.rbac.bindings:
        used.setdefault(binding.role, []).append(binding.origin.condition)
    for binding in context.installed.bindings:
        used.setdefault(binding.role, []).append(ALWAYS)
    selected: dict[int, list[Condition]] = {}
    for role in context.rbac.roles:
        for feeder in context.grants.aggregation.selection.of(role) if role.selectors else ():
            selected.setdefault(id(feeder), []).append(role.origin.condition)
    # One slip makes one finding: the role that a dangling binding was meant for is not reported too.
    names, meant = Speller(role.name for role in context.roles), dict[str | None, list[Condition]]()
    for key in context.bindings_by_role:
        if (exists := context.exists(key)) is not ALWAYS:
            for name in (key.name, names.slip(key.name)):
                meant.setdefault(name, []).append(any_of(used[key]) & ~exists)
    for role in context.roles:
        in_use = any_of([*used.get(role.key, ()), *selected.get(id(role), ()), *meant.get(role.name, ())])
        offered = any(key.startswith(AGGREGATE_TO) or key == _BOOTSTRAPPED for key, _ in role.labels)
        if in_use is not ALWAYS and not offered and not role.origin.is_builtin:
            message = "nothing here binds or selects it, so it grants nothing yet; bind it, or drop it"
            yield context.about(role, message, (), when=~in_use, cause=message)
