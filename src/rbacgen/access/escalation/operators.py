"""The steps that an operator opens, where the source has that operator."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from rbacgen.access.escalation import steps
from rbacgen.access.escalation.edges import Entry
from rbacgen.access.escalation.steps import HERE, Need, Step
from rbacgen.access.grants import Grants
from rbacgen.catalogue.operators import Loan, operator_called, operators
from rbacgen.model.conditions import NEVER, Condition, any_of
from rbacgen.model.facts import AppProject, Workload
from rbacgen.model.objects import Key, Rule
from rbacgen.model.origin import Origin

_APPLICATION = "argocd-application"
_APPLICATIONS = (
    Need((Rule(("create", "patch", "update"), ("argoproj.io",), ("applications", "applicationsets")),)),
)
_FLUX = {"kustomize-controller", "helm-controller"}
_UNLISTED_FLUX = "have Flux, whose Deployment and lockdown flags are in no source, apply anything"
_GAINS = {
    "everything": steps.ALL_RIGHTS,
    "accounts": Key(steps.NEW_POD, HERE, ""),
    "secrets": Key(steps.SECRETS, HERE, ""),
    "pods": Key(steps.LENT, HERE, "pods"),
    "new-secrets": Key(steps.LENT, HERE, "secrets"),
    "sources": Key(steps.LENT, "", "sources"),
}


def operator_step_names() -> set[str]:
    return {_APPLICATION, *(loan.step for each in operators() for loan in each.loans)}


def operator_steps(grants: Grants) -> Iterator[Step]:
    """An operator is known by a workload that runs it, or by the name of a bound account."""
    workloads: dict[tuple[str, Key], list[Workload]] = defaultdict(list)
    signs: dict[tuple[str, Key], list[Origin]] = defaultdict(list)
    for workload in grants.rbac.workloads:
        if workload.operator:
            workloads[workload.operator, workload.account].append(workload)
            signs[workload.operator, workload.account].append(workload.origin)
    entries: dict[Key, list[Entry]] = {}
    for subject in grants.subjects:
        if subject.kind == "ServiceAccount" and (called := operator_called(subject.name)):
            bound = [each for some in grants.bindings_of(subject).values() for each in some]
            entries[subject] = [(each.binding.key, subject) for each in bound]
            signs[called.name, subject] += (e.binding.origin._replace(condition=e.condition) for e in bound)
    loans = {each.name: each.loans for each in operators()}
    for (name, account), origins in signs.items():
        present = Origin(*origins[0][:2], condition=any_of(each.condition for each in origins))
        flagged = ((loan, _with_its_flags(loan, workloads[name, account])) for loan in loans[name])
        found = [_step(loan, account, present.narrowed(when)) for loan, when in flagged if when is not NEVER]
        found += _of_projects(grants, account, account.namespace, present) if name == "argocd" else ()
        is_sole = len(origins) == 1 and not workloads[name, account]
        yield from (replace(each, known_by=entries[account][0]) if is_sole else each for each in found)
    yield from _of_unlisted(grants, {name for name, _ in signs})


def _of_unlisted(grants: Grants, listed: set[str]) -> Iterator[Step]:
    """What deploys the source runs, even if something else installs it. It is taken to be as it ships."""
    rbac = grants.rbac
    deployers = {each.origin.deployer for each in (*rbac.bindings, *rbac.facts)}
    places = {tuple(each.name.split("/")[:2]): each for each in sorted(filter(None, deployers), key=str)}
    for (kind, *namespace), deployer in places.items():
        origin = Origin(deployer.file, deployer.line)
        if kind == "Application" and "argocd" not in listed:
            # Projects stand beside Argo CD. Without any, so do all Applications.
            homes = sorted({each.key.namespace for each in rbac.projects}) or namespace
            yield from (
                step for home in homes for step in _of_projects(grants, steps.ALL_RIGHTS, home, origin)
            )
        elif kind in ("Kustomization", "HelmRelease") and "kustomize-controller" not in listed:
            loans = (loan for each in operators() if each.name in _FLUX - listed for loan in each.loans)
            for loan in (each for each in loans if each.gives == "operator" and not each.only_with):
                yield replace(_step(loan, steps.ALL_RIGHTS, origin), summary=_UNLISTED_FLUX)
            listed = listed | _FLUX


def _with_its_flags(loan: Loan, workloads: Sequence[Workload]) -> Condition:
    def running(flag: str, is_set: bool) -> Condition:
        return any_of(each.origin.condition for each in workloads if (flag in each.flags) == is_set)

    if loan.only_with:
        return running(loan.only_with, True)
    return running(loan.only_without, False) | ~running(loan.only_without, True)


def _step(loan: Loan, account: Key, origin: Origin) -> Step:
    own = {"operator": account, "operator-secrets": Key(steps.SECRETS, account.namespace, "")}
    need = Need(tuple(map(_rule, loan.writing)), "cluster" if loan.where == "cluster" else "here")
    namespaces = (account.namespace,) if loan.where == "operator-namespace" else ()
    return Step(loan.step, loan.summary, (need,), (_GAINS | own)[loan.gives], "", namespaces, origin)


def _rule(text: str) -> Rule:
    verbs, group, resources, *names = (tuple(each.split(",")) for each in text.split())
    return Rule(verbs, ("",) if group == ("core",) else group, resources, names[0] if names else ())


def _of_projects(grants: Grants, account: Key, home: str, present: Origin) -> Iterator[Step]:
    """An Application beside Argo CD may use any project, and one elsewhere those that name its namespace."""
    rbac = grants.rbac
    known = {each.namespace for each in (*rbac, *grants.subjects)} | {each.name for each in rbac.namespaces}
    known = (known | {"kube-system"}) - {""}
    # Argo CD makes a project `default` that allows everything, unless there is one.
    stated = any_of(each.origin.condition for each in rbac.projects if each.key[1:] == (home, "default"))
    default = AppProject(
        Key("AppProject", home, "default"), (), ("*",), True, True, present.narrowed(~stated)
    )
    for project in (default, *rbac.projects):
        origin = Origin(*project.origin[:2], condition=project.origin.condition & present.condition)
        if origin.condition is NEVER or not project.destinations:
            continue
        writers = _matching(project.source_namespaces, known)
        destinations = _matching(project.destinations, known)
        if project.cluster_resources or destinations is None:
            targets = [account]
        else:
            kind, name = (steps.BOUND_CLUSTER_ROLE, "") if project.role_bindings else (steps.LENT, "pods")
            targets = [Key(kind, each, name) for each in destinations]
        summary = f"have Argo CD deploy what the project {project.key.name} allows"
        where = () if writers is None else (home, *writers)
        yield from (Step(_APPLICATION, summary, _APPLICATIONS, each, "", where, origin) for each in targets)


def _matching(patterns: Iterable[str], known: set[str]) -> list[str] | None:
    """None for all. A denial, a regular expression and a placeholder count as all."""
    found: set[str] = set()
    for pattern in patterns:
        if pattern == "*" or pattern.startswith(("!", "/")) or "{" in pattern:
            return None
        is_glob = any(mark in pattern for mark in "*?[")
        found.update((each for each in known if fnmatchcase(each, pattern)) if is_glob else (pattern,))
    return sorted(found)
