"""What a chart lets its users choose, and then takes no notice of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rbacgen.access.grants import Grants
from rbacgen.analyses.lint.checks.gating import decides
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.own_accounts import MAKES_ACCOUNT
from rbacgen.model.conditions import Condition, any_of, atoms
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Key, Object, Rule
from rbacgen.model.rbac import Rbac


@SOURCE_CHECKS.check("idle-option", "warning", "A chart's create option decides nothing")
def idle_option(context: LintContext) -> Iterator[Finding]:
    """The values offer `serviceAccount.create` or `rbac.create`, and no account, or no role, rule or binding,
    comes or goes with it. Whoever sets it to false to bring their own still gets the chart's. Put the objects
    under it, or drop the value. In the configuration its object is `Gate/NAME`.
    """
    # What was not read may well depend on it.
    for source in (each for each in context.view.sources if not each.doubts):
        rbac = source.conditional
        granting: list[Object | Rule] = [*rbac.roles, *rbac.bindings]
        granting += (rule for role in rbac.roles for rule in role.rules)
        # Helm copies the global values into each subchart.
        for name, origin in (each for each in source.create_options if ".global." not in each[0]):
            is_of_account = MAKES_ACCOUNT.search(name)
            if not _is_decided_by(context, rbac.accounts if is_of_account else granting, name):
                what = "service account" if is_of_account else "role, rule or binding"
                message = f"no {what} comes or goes with {name}; use it, or drop it"
                yield Finding(f"Gate/{name}", origin, message, word="create:", cause=name)


def _is_decided_by(context: LintContext, objects: Iterable[Object | Rule], value: str) -> bool:
    """By place, since an object that only gets another name is still made."""
    by_place: dict[object, list[Condition]] = defaultdict(list)
    for each in objects:
        by_place[each.origin[:2]].append(each.origin.condition)
    return any(
        isinstance(gate, Gate) and gate.value == value and context.space.possible(decides(gate, made))
        for made in map(any_of, by_place.values())
        for gate in atoms([made])
    )


@SOURCE_CHECKS.check("fixed-namespace", "warning", "A chart's subject is right in only one namespace")
def fixed_namespace(context: LintContext) -> Iterator[Finding]:
    """A binding names the chart's account in a fixed namespace, while the account goes wherever the release
    does. Installed anywhere else, the account gets nothing, and a stranger's namesake gets its role. Write
    `namespace: {{ .Release.Namespace }}`.
    """
    for source in context.view.sources:
        if not (source.elsewhere and source.conditional.bindings):
            continue
        moved = source.elsewhere()
        left_behind = _accounts(source.conditional) - _accounts(moved)
        staying = {(e.binding.origin[:2], e.subject) for e in Grants(moved).bound if e.subject in left_behind}
        for each in context.as_written.bound if staying else ():
            if (each.binding.origin[:2], each.subject) in staying:
                message = (
                    f"the subject {each.subject} is right only for a release in {each.subject.namespace}, as "
                    "the account goes with the release; write namespace: {{ .Release.Namespace }}"
                )
                origin, name = each.origin if each.origin.file else each.binding.origin, str(each.subject)
                finding = Finding(str(each.binding.key), origin, message, (name,), condition=each.condition)
                yield finding._replace(word=each.subject.namespace, subjects=(each.subject,), cause=name)


def _accounts(rbac: Rbac) -> set[Key]:
    return {*(each.key for each in rbac.accounts), *(each.account for each in rbac.workloads)}
