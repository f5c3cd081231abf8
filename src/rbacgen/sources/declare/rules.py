"""`allow(...)`, and the chain of calls that completes a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Any

from rbacgen.errors import RbacgenError
from rbacgen.groups import Group
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.objects import Guard, Rule
from rbacgen.model.origin import Origin, caller
from rbacgen.model.validation import namespace_fault
from rbacgen.sources.declare.arguments import (
    Verbatim,
    When,
    checked_condition,
    checked_reason,
    checked_text,
    flatten,
    mistake,
    refuse,
    with_waiver,
)
from rbacgen.sources.declare.exclusion import Remainder
from rbacgen.sources.declare.spelling import KnownResources

if TYPE_CHECKING:
    from rbacgen.catalogue import Resource

READ = ("get", "list", "watch")
WRITE = ("create", "delete", "deletecollection", "patch", "update")
READ_WRITE = ("create", "delete", "get", "list", "patch", "update", "watch")
"""The verbs that kubebuilder gives a controller on its own resources: all but `deletecollection`."""

Entry = str | When[str]


class Own(Enum):
    OWN = "own"


OWN = Own.OWN
"""In `.within`: the controller's own namespace."""


@dataclass(frozen=True, slots=True)
class Allow:
    """A rule as it is declared. Each method returns a new one."""

    rule: Rule
    """The rule with every entry present, and the conditions beside them."""
    namespaces: tuple[str | Own, ...] = ()

    def on(self, group: str | Group, *resources: Entry) -> Allow:
        """Apply the verbs to resources of an API group, or of several joined by `|`."""
        rule = self.rule
        if rule.resources or rule.urls:
            raise mistake("the rule already has its .on(...)", "Start another rule with allow(...).")
        if not resources:
            raise mistake(
                ".on(...) needs an API group and then at least one resource",
                'Write .on(CORE, "pods") or .on("example.com", "widgets").',
            )
        names = group.names if isinstance(group, Group) else (group,)
        groups, _ = _entries("groups", names)
        listed, guards = _entries("resources", resources)
        completed = Rule(rule.verbs, groups, listed, rule.names, (), rule.origin, rule.guards + guards)
        return Allow(completed, self.namespaces)

    def on_urls(self, *urls: Entry) -> Allow:
        """Apply the verbs to URLs that are no resources, such as `/metrics`."""
        if self.rule.resources or self.rule.urls:
            raise mistake("the rule already has its .on(...)", "Give the URLs a rule of their own.")
        if not urls:
            raise mistake(".on_urls() has no URLs", 'Write .on_urls("/metrics").')
        listed, guards = _entries("urls", urls)
        return replace(self, rule=replace(self.rule, urls=listed, guards=self.rule.guards + guards))

    def named(self, *names: Entry) -> Allow:
        """Limit the rule to objects of these names."""
        if self.rule.names:
            raise mistake("the rule already has its .named(...)", "List all the names in one call.")
        if not names:
            raise mistake(
                ".named() has no names, and to Kubernetes an empty list means every name",
                "List at least one name. To allow every name, leave .named out.",
            )
        listed, guards = _entries("names", names)
        rule = self.rule
        named = Rule(
            rule.verbs, rule.groups, rule.resources, listed, rule.urls, rule.origin, rule.guards + guards
        )
        return Allow(named, self.namespaces)

    def within(self, *namespaces: str | Own) -> Allow:
        """Grant a controller's rule in these namespaces only."""
        if self.namespaces:
            raise mistake("the rule already has its .within(...)", "List all the namespaces in one call.")
        if not namespaces:
            raise mistake(
                ".within() has no namespace", "Name one. For a cluster-wide rule, leave .within out."
            )
        checked = [each if each is OWN else checked_namespace(each) for each in namespaces]
        return Allow(self.rule, tuple(dict.fromkeys(checked)))

    def when(self, condition: Condition) -> Allow:
        """Keep the rule only while the condition holds. A second call narrows it further."""
        return self._with_origin(self.rule.origin.narrowed(checked_condition(condition)))

    def because(self, reason: str) -> Allow:
        """Say why the rule is needed. Answers and reports quote it; manifests do not."""
        return self._with_origin(self.rule.origin._replace(reason=checked_reason(reason)))

    def waive(self, check: str, because: str) -> Allow:
        """Answer a lint check for this rule."""
        return self._with_origin(with_waiver(self.rule.origin, check, because))

    def without(self, *unwanted: RuleArgument) -> Rules:
        """All that it grants but these. A wildcard is spelt out if only a part of it is to go."""
        return Rules((self,)).without(*unwanted)

    def _with_origin(self, origin: Origin) -> Allow:
        rule = self.rule
        changed = Rule(rule.verbs, rule.groups, rule.resources, rule.names, rule.urls, origin, rule.guards)
        return Allow(changed, self.namespaces)


@dataclass(frozen=True, slots=True)
class Rules:
    """Several rules that go wherever one does, as a helper returns them."""

    rules: tuple[Allow, ...]
    custom_resources: tuple[Resource, ...] = ()
    """What a wildcard among them stands for, beside the release's own resources."""

    def without(self, *unwanted: RuleArgument) -> Rules:
        """All that they grant but these. A wildcard is spelt out if only a part of it is to go."""
        checked = list(checked_rules(unwanted))
        if not checked:
            raise mistake(".without() has no rules", 'Write .without(allow("*").on(CORE, "secrets")).')
        if any(each.namespaces for each in checked):
            raise mistake(
                "a rule cannot be taken out .within(...) some namespaces alone",
                "Take it out whole, and allow it .within(...) those where it should stay.",
            )
        held = ((each.rule, each.namespaces) for each in checked_rules(self.rules))
        left = Remainder(held, KnownResources(self.custom_resources)).without([each.rule for each in checked])
        return replace(self, rules=tuple(Allow(*each) for each in left))

    def named(self, *names: Entry) -> Rules:
        """Limit each rule to objects of these names. None may have names already, or be for URLs."""
        return self._each(lambda rule: rule.named(*names))

    def within(self, *namespaces: str | Own) -> Rules:
        return self._each(lambda rule: rule.within(*namespaces))

    def when(self, condition: Condition) -> Rules:
        return self._each(lambda rule: rule.when(condition))

    def because(self, reason: str) -> Rules:
        return self._each(lambda rule: rule.because(reason))

    def waive(self, check: str, because: str) -> Rules:
        return self._each(lambda rule: rule.waive(check, because))

    def _each(self, change: Callable[[Allow], Allow]) -> Rules:
        return replace(self, rules=tuple([change(rule) for rule in self.rules]))


RuleArgument = Allow | Rules | When[Allow | Rules]


def allow(*verbs: Entry) -> Allow:
    """Begin a rule. `.on(GROUP, RESOURCE, ...)` or `.on_urls(URL, ...)` completes it."""
    if not verbs:
        raise mistake("allow() has no verbs", 'Write allow("get") or allow(*READ).')
    listed, guards = _entries("verbs", verbs)
    return Allow(Rule(listed, (), (), (), (), caller(), guards))


def checked_namespace(namespace: object) -> str:
    text = checked_text(namespace, "a namespace")
    refuse(namespace_fault(text))
    return text


def checked_rules(arguments: Iterable[object]) -> Iterator[Allow]:
    """The complete rules among a declaration's arguments."""
    for value, condition in flatten(arguments):
        if isinstance(value, Rules):
            yield from checked_rules(value.when(condition).rules)
        elif not isinstance(value, Allow):
            unpack = isinstance(value, list | tuple)
            raise mistake(
                f"a {type(value).__name__} stands where a rule belongs",
                "Unpack it with *." if unpack else 'A rule reads allow("get").on(CORE, "pods").',
            )
        elif not (value.rule.resources or value.rule.urls):
            raise RbacgenError(
                "the rule has no .on(...)",
                'Say what the verbs apply to: .on(CORE, "pods") or .on_urls("/metrics").',
                value.rule.origin,
            )
        else:
            yield value if condition is ALWAYS else value.when(condition)


_Entries = tuple[tuple[str, ...], tuple[Guard, ...]]
_NOUNS = {
    "verbs": "a verb",
    "groups": "the API group",
    "resources": "a resource",
    "names": "a name",
    "urls": "a URL",
}


def _entries(field: str, values: tuple[Any, ...]) -> _Entries:
    """One of a rule's lists, sorted, and the conditions on its entries."""
    for value in values:
        if not (type(value) is str and value.isascii() and "," not in value):
            return _guarded_entries(field, values)
    return (values if len(values) == 1 else tuple(sorted({*values}))), ()


def _guarded_entries(field: str, values: tuple[object, ...]) -> _Entries:
    conditions: dict[str, Condition] = {}
    for value, condition in flatten(values):
        text = _checked_entry(field, value)
        conditions[text] = conditions[text] | condition if text in conditions else condition
        if field == "groups" and condition is not ALWAYS:
            raise mistake("an API group cannot be conditional", "Write a second rule, with .when(...).")
    guards = [Guard(field, text, each) for text, each in conditions.items() if each is not ALWAYS]
    return tuple(sorted(conditions)), tuple(guards)


def _checked_entry(field: str, value: object) -> str:
    if isinstance(value, Group):
        raise mistake(
            f"an API group stands where {_NOUNS[field]} belongs",
            'The group comes first, and several are joined by |: .on(APPS | EXTENSIONS, "replicasets").',
        )
    if field == "groups" and isinstance(value, list | tuple):
        raise mistake("the API group must not be a list", 'Join several with |: APPS | "example.com".')
    if isinstance(value, Condition):
        raise mistake(f"a condition stands where {_NOUNS[field]} belongs", f'Write when({value}, "...").')
    text = checked_text(value, _NOUNS[field])
    if "," in text and field in ("verbs", "groups", "resources") and not isinstance(value, Verbatim):
        parts = [f'"{part.strip()}"' for part in text.split(",")]
        separate = " | ".join(f"Group({part})" for part in parts) if field == "groups" else ", ".join(parts)
        raise mistake(f"{text!r} is one string where a list belongs", f"Write {separate}.")
    return text
