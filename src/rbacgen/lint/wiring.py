"""Bindings that lead nowhere."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from rbacgen.lint.crossing import Crossing
from rbacgen.lint.finding import Remark
from rbacgen.lint.requests import out_of_scope
from rbacgen.lint.scene import SCENE_CHECKS, Holder, Scene
from rbacgen.lint.spelling import Speller, or_else
from rbacgen.lint.vocabulary import Vocabulary
from rbacgen.model.objects import Account, Key, Role, Rule
from rbacgen.text import listed


class _Directory:
    """The objects of one kind, whatever their conditions, to say what a reference was meant to find."""

    def __init__(self, scene: Scene, kind: type[Role | Account]) -> None:
        view = scene.view
        own = [item for source in view.sources for item in source.declared if isinstance(item, kind)]
        self.conditions = {item.key: item.origin.condition for item in own}
        self._refused = {problem.object for source in view.sources for problem in source.problems}
        self.namespaces = {item.namespace for item in own}
        self.by_name: dict[str, list[Key]] = {}
        for key in sorted({item.key for item in (*own, *view.base) if isinstance(item, kind)}):
            self.by_name.setdefault(key.name, []).append(key)

    def is_refused(self, key: Key) -> bool:
        """Whether it is there but invalid, which is reported as that."""
        return str(key) in self._refused

    def advice(self, key: Key, otherwise: str) -> str:
        if key in self.conditions:
            return f"; it is declared only when {self.conditions[key]}"
        if key.name in self.by_name:
            return f"; there is {listed(self.by_name[key.name], 2)}"
        return or_else(self._speller.slip(key.name), otherwise)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.by_name)


@SCENE_CHECKS.check("missing-role", "warning", "A binding refers to a role that does not exist")
def missing_role(scene: Scene) -> Iterator[Remark]:
    dangling = [binding for binding in scene.view.own.bindings if not scene.exists(binding.role)]
    if not dangling:
        return
    directory = _Directory(scene, Role)
    for binding in dangling:
        if not directory.is_refused(binding.role):
            advice = directory.advice(binding.role, "declare it, or lint it together with this source")
            message = f"{binding.role} does not exist, so the binding grants nothing{advice}"
            yield Remark.on(binding, message, (str(binding.role),), word=binding.role_name)


@SCENE_CHECKS.check("undeclared-account", "warning", "A binding names an account that is declared nowhere")
def undeclared_account(scene: Scene) -> Iterator[Remark]:
    holders = [holder for alike in scene.holders.values() for holder in alike]
    # The control plane makes its own accounts and each namespace's default one, and a Controller says
    # for itself whether its account is made elsewhere.
    made = {holder.subject for holder in holders if not holder.added or holder.binding.of_controller}
    strangers = [
        holder
        for holder in holders
        if holder.subject.kind == "ServiceAccount"
        and holder.subject.name != "default"
        and holder.subject not in made
        and not scene.exists(holder.subject)
    ]
    if not strangers:
        return
    directory = _Directory(scene, Account)
    for holder in strangers if directory.namespaces else ():
        if not directory.is_refused(holder.subject):
            yield _undeclared(holder, directory)


def _undeclared(holder: Holder, directory: _Directory) -> Remark:
    subject, binding, origin, _ = holder
    namesakes = directory.by_name.get(subject.name, ())
    advice = directory.advice(subject, "declare it, or correct the name")
    if subject.namespace != "default" and Key(subject.kind, "default", subject.name) in namesakes:
        # An account that names no namespace gets one when it is installed.
        likely, advice = False, f"{advice}: if that one is installed elsewhere, give --default-namespace"
    else:
        likely = bool(namesakes) or subject.namespace in directory.namespaces
    return Remark(
        binding.key,
        origin if origin.file else binding.origin,
        f"{subject} {'does not exist' if subject in directory.conditions else 'is declared nowhere'}{advice}",
        (str(subject),),
        severity=None if likely else "note",
        condition=holder.condition,
        related=(str(subject),),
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
