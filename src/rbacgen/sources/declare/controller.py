"""A controller: an account, with the roles and bindings that its rules call for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rbacgen.model.conditions import ALWAYS, any_of
from rbacgen.model.objects import Binding, Object, Pairs, Role, Rule, pairs
from rbacgen.model.parts import presence
from rbacgen.sources.declare.arguments import checked_pairs, checked_text
from rbacgen.sources.declare.declaration import Declaration
from rbacgen.sources.declare.rules import Allow, Own, RuleArgument, checked_namespace, checked_rules
from rbacgen.sources.declare.subjects import Grantee, account


class Controller(Declaration, Grantee):
    """A ServiceAccount, a ClusterRole for its cluster-wide rules, and a Role for each `.within` namespace.

    Each role comes with a binding, and exists only while it has a rule. All take the controller's
    name, unless `role_name=` or `role_prefix=` gives the roles and bindings another, or
    `binding_name=` the bindings alone.
    """

    rules: tuple[Allow, ...]
    role_name: str
    binding_name: str

    def __init__(
        self,
        name: str,
        *rules: RuleArgument,
        namespace: str = "default",
        role_name: str | None = None,
        role_prefix: str = "",
        binding_name: str | None = None,
        create_account: bool = True,
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
        account_annotations: Mapping[str, str] | None = None,
        automount_token: bool | None = None,
        image_pull_secrets: Sequence[str] = (),
    ) -> None:
        self._become("ServiceAccount", name, checked_namespace(namespace))
        self.__dict__["rules"] = tuple(checked_rules(rules))
        self.__dict__["role_name"] = checked_text(role_prefix, "role_prefix=") + (
            self.name if role_name is None else checked_text(role_name, "role_name=")
        )
        self.__dict__["binding_name"] = (
            self.role_name if binding_name is None else checked_text(binding_name, "binding_name=")
        )
        objects = list(
            self._roles(checked_pairs(labels, "labels"), checked_pairs(annotations, "annotations"))
        )
        if create_account:
            own = account(self.subject, labels, annotations, automount_token, image_pull_secrets)
            if extra := checked_pairs(account_annotations, "account_annotations"):
                own = replace(own, annotations=pairs(dict(own.annotations + extra)))
            objects.insert(0, own)
        super().__init__(objects)

    @property
    def name(self) -> str:
        return self.subject.name

    @property
    def namespace(self) -> str:
        return self.subject.namespace

    def _roles(self, labels: Pairs, annotations: Pairs) -> Iterator[Object]:
        by_namespace: dict[str, list[Rule]] = {}
        for declared in self.rules:
            if not declared.namespaces:
                by_namespace.setdefault("", []).append(declared.rule)
                continue
            places = (self.namespace if isinstance(each, Own) else each for each in declared.namespaces)
            for namespace in dict.fromkeys(places):
                by_namespace.setdefault(namespace, []).append(declared.rule)
        for namespace, rules in by_namespace.items():
            origin = self.subject.origin
            if presence(rules[0]) is not ALWAYS:
                origin = origin.narrowed(any_of(map(presence, rules)))
            kind = "Role" if namespace else "ClusterRole"
            shared = (namespace, labels, annotations, origin, True)
            yield Role(kind, self.role_name, *shared, rules=tuple(rules))
            yield Binding(f"{kind}Binding", self.binding_name, *shared, kind, self.role_name, (self.subject,))
