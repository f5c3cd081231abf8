"""Bindings that lead nowhere."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from rbacgen.lint.crossing import Crossing
from rbacgen.lint.finding import Remark, listed
from rbacgen.lint.requests import out_of_scope
from rbacgen.lint.scene import SCENE_CHECKS, Scene
from rbacgen.lint.spelling import Speller, or_else
from rbacgen.lint.stock import declared
from rbacgen.lint.vocabulary import Vocabulary
from rbacgen.model.conditions import Condition
from rbacgen.model.objects import Key, Rule


class _Directory:
    """Objects of some kinds by name, to say what a reference that finds nothing was meant to find."""

    def __init__(self, scene: Scene, keys: Iterable[Key]) -> None:
        self._scene = scene
        self.by_name: dict[str, list[Key]] = {}
        for key in keys:
            self.by_name.setdefault(key.name, []).append(key)
        self._refused = {problem.object for source in scene.view.sources for problem in source.problems}

    def is_refused(self, key: Key) -> bool:
        """Whether it is there but invalid, which is reported as that."""
        return str(key) in self._refused

    def advice(self, key: Key, otherwise: str) -> str:
        if key in self._switched_off:
            return f"; it is declared only when {self._switched_off[key]}"
        if key.name in self.by_name:
            return f"; there is {listed(self.by_name[key.name], 2)}"
        return or_else(self._speller.slip(key.name), otherwise)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.by_name)

    @cached_property
    def _switched_off(self) -> dict[Key, Condition]:
        policies = (source for source in self._scene.view.sources if source.policy)
        return {item.key: item.origin.condition for source in policies for item in declared(source)}


@SCENE_CHECKS.check("missing-role", "warning", "A binding refers to a role that does not exist")
def missing_role(scene: Scene) -> Iterator[Remark]:
    rbac = scene.view.rbac
    dangling = [binding for binding in scene.view.own.bindings if binding.role not in rbac]
    directory = _Directory(scene, (role.key for role in rbac.roles if dangling))
    for binding in dangling:
        if not directory.is_refused(binding.role):
            advice = directory.advice(binding.role, "declare it, or lint it together with this source")
            message = f"{binding.role} does not exist, so the binding grants nothing{advice}"
            yield Remark.on(binding, message, (str(binding.role),), word=binding.role_name)


@SCENE_CHECKS.check("undeclared-account", "warning", "A binding names an account that is declared nowhere")
def undeclared_account(scene: Scene) -> Iterator[Remark]:
    own = scene.view.own
    if not own.accounts:
        return
    # The control plane makes its own accounts, and each namespace's default one.
    made = {holder.subject for holders in scene.holders.values() for holder in holders if not holder.added}
    namespaces = {account.namespace for account in own.accounts}
    directory = _Directory(scene, (account.key for account in own.accounts))
    controlled = {holder.subject for holder in scene.added_holders() if holder.binding.of_controller}
    for holder in scene.added_holders():
        subject, binding, origin, _ = holder
        if subject.kind != "ServiceAccount" or subject in own or subject.name == "default":
            continue
        if subject in made or subject in controlled or directory.is_refused(subject):
            continue
        namesakes = directory.by_name.get(subject.name, ())
        advice = directory.advice(subject, "declare it, or correct the name")
        if any(key.namespace == "default" for key in namesakes[:10]):
            # An account that names no namespace gets one when it is installed.
            likely, advice = False, f"{advice}: if that one is installed elsewhere, give --default-namespace"
        else:
            likely = bool(namesakes) or subject.namespace in namespaces
        yield Remark(
            binding.key,
            origin if origin.file else binding.origin,
            f"{subject} is declared nowhere{advice}",
            (str(subject),),
            None if likely else "note",
            holder.condition,
            (str(subject),),
            word=subject.name,
        )


@SCENE_CHECKS.check("futile-binding", "warning", "A RoleBinding hands out a role that is all cluster-scoped")
def futile_binding(scene: Scene) -> Iterator[Remark]:
    words = None
    for role, holders in scene.holders.items():
        bindings = {h.binding.key: h.binding for h in holders if h.added and h.binding.namespace}
        # A role of the source that only RoleBindings use has each such rule reported as out-of-scope.
        reported = (
            role in scene.view.own and not scene.stock.has(role) and all(h.binding.namespace for h in holders)
        )
        if role.namespace or reported or not bindings:
            continue
        words = words or Vocabulary(scene.view.catalogue, scene.view.release)
        rules = scene.written(role)
        if rules and all(_is_all_out_of_scope(each.rule, words) for each in rules):
            for binding in bindings.values():
                message = (
                    f"all that {role} grants is outside any namespace; bind it with a ClusterRoleBinding"
                )
                yield Remark.on(binding, message, (str(role),), word=role.name)


def _is_all_out_of_scope(rule: Rule, words: Vocabulary) -> bool:
    return {flaw.entry for flaw in out_of_scope(Crossing(rule, True, words))} == {*rule.resources, *rule.urls}
