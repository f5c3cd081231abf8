"""What many declarations would repeat, stated once: metadata, the namespace, a kind of controller."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rbacgen.model.objects import Object, Pairs, Role
from rbacgen.outputs.importer.names import Scope, words
from rbacgen.outputs.importer.parts import ControllerPart, Part
from rbacgen.outputs.render.python.rules import GROUP_CONSTANTS
from rbacgen.outputs.render.python.syntax import Call, Code, Name, Prefixed, Value, dictionary, string
from rbacgen.sources.declare.roles import feeding

_FEEDING_PREFIX = next(iter(feeding("")))
# Below this, a name costs the reader more than the repetition does.
_OFTEN = 3
_OFTEN_FOR_GROUP = 6
_DOMAIN = re.compile(r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)+")
_MOST_BASES = 20
_MOST_ALIKE = 8


def on_every_object(objects: Sequence[Object]) -> tuple[Pairs, Pairs, list[Object]]:
    """The labels and annotations that the `Policy` can carry, and the objects without them."""
    if len(objects) < 2:
        return (), (), list(objects)
    selectors = [each for item in objects if isinstance(item, Role) for each in item.selectors or ()]
    selected = {entry[0] for each in selectors for entry in (*each.labels, *each.requirements)}
    # On the policy, an aggregation label would feed every role that is added later to the aggregate.
    labels = tuple(
        (key, value)
        for key, value in _in_all(item.labels for item in objects)
        if key not in selected and "aggregat" not in key.lower()
    )
    annotations = _in_all(item.annotations for item in objects)
    rest = [
        replace(item, labels=without(item.labels, labels), annotations=without(item.annotations, annotations))
        for item in objects
    ]
    return labels, annotations, rest


def _in_all(sets: Iterable[Pairs]) -> Pairs:
    return tuple(sorted(set.intersection(*map(set, sets))))


def without(pairs: Pairs, others: Pairs) -> Pairs:
    return tuple(pair for pair in pairs if pair not in others)


def fed_roles(item: Object) -> tuple[list[str], Pairs]:
    """What `aggregate_to=` can say of an object's labels, and the other labels."""
    if item.kind != "ClusterRole":
        return [], item.labels
    feeds = tuple(pair for pair in item.labels if pair[0].startswith(_FEEDING_PREFIX) and pair[1] == "true")
    return [key.removeprefix(_FEEDING_PREFIX) for key, _ in feeds], without(item.labels, feeds)


def role_naming(part: ControllerPart) -> tuple[str, str]:
    """A controller's `role_prefix=` and `role_name=`; at most one is not empty."""
    account, role = part.key.name, part.roles[0].name
    prefix = role.removesuffix(account)
    return (prefix, "") if role.endswith(account) and not prefix[-1:].isalnum() else ("", role)


class Shared:
    """The constants of a package, and the code for a value, which uses them where it can."""

    def __init__(self, parts: Sequence[Part], scope: Scope, start: Sequence[str]) -> None:
        self.definitions: dict[str, Code] = {}
        self._scope = scope
        self._start = start
        self._namespace = self._usual_namespace(parts)
        self._habit = self._usual_controller(parts)
        self.groups = self._usual_groups(parts)
        """The constant for each API group that has one."""
        self._named: dict[tuple[str, Pairs], str] = {}
        self._beginning_with: dict[tuple[str, tuple[str, str]], list[Pairs]] = {}
        owners = [part.roles[0] if isinstance(part, ControllerPart) else part.item for part in parts]
        labels = [
            owner.labels if isinstance(part, ControllerPart) else fed_roles(owner)[1]
            for part, owner in zip(parts, owners, strict=True)
        ]
        self._name_sets("labels", labels, parts)
        self._name_sets("annotations", [owner.annotations for owner in owners], parts)

    def namespace(self, namespace: str) -> Code:
        return Value("namespace", Name("NAMESPACE") if namespace == self._namespace else string(namespace))

    def metadata(self, noun: str, pairs: Pairs) -> Code | None:
        """The code for `labels` or `annotations`, or None if there are none."""
        if (noun, pairs) in self._named:
            return Name(self._named[noun, pairs])
        if base := self._base(noun, pairs):
            return dictionary(
                without(pairs, base), Prefixed("**", Value(noun, Name(self._named[noun, base])))
            )
        return dictionary(pairs) if pairs else None

    def controller(self, part: ControllerPart) -> tuple[str, dict[str, Code | None]]:
        """The function that declares a controller, and the keywords that place it and name its roles."""
        prefix, name = role_naming(part)
        binding_name = Value("binding_name", string(part.binding_name))
        naming: dict[str, Code | None] = {
            "role_name": Value("role_name", string(name)) if name else None,
            "binding_name": None if part.binding_name == part.roles[0].name else binding_name,
        }
        habit = (part.key.namespace, prefix, part.account is not None)
        if habit == self._habit:
            return "controller", naming
        return "Controller", self._keywords(*habit) | naming

    def _keywords(self, namespace: str, prefix: str, create_account: bool) -> dict[str, Code | None]:
        return {
            "namespace": self.namespace(namespace),
            "role_prefix": string(prefix) if prefix else None,
            "create_account": None if create_account else Code("False"),
        }

    def _usual_namespace(self, parts: Sequence[Part]) -> str | None:
        counts = Counter(part.key.namespace for part in parts if part.key.namespace)
        for namespace, count in counts.most_common(1):
            if count >= _OFTEN and namespace not in ("default", "kube-system"):
                constant = self._scope.claim(["namespace"], noun="namespace", upper=True)
                self.definitions[constant] = string(namespace)
                return namespace
        return None

    def _usual_groups(self, parts: Sequence[Part]) -> dict[str, str]:
        roles = (each for p in parts for each in (p.roles if isinstance(p, ControllerPart) else [p.item]))
        rules = {rule for role in roles if isinstance(role, Role) for rule in role.rules}
        counts = Counter(rule.groups[0] for rule in rules if len(rule.groups) == 1)
        constants = dict(GROUP_CONSTANTS)
        for group in sorted(counts.keys() - constants):
            if counts[group] >= _OFTEN_FOR_GROUP and _DOMAIN.fullmatch(group):
                labels = group.split(".")
                titles = (words(" ".join(labels[:size])) for size in range(1, len(labels) + 1))
                constants[group] = self._scope.claim(*titles, noun="group", upper=True)
                self.definitions[constants[group]] = Call("Group", string(group))
        return constants

    def _usual_controller(self, parts: Sequence[Part]) -> tuple[str, str, bool] | None:
        counts = Counter(
            (part.key.namespace, prefix, part.account is not None)
            for part in parts
            if isinstance(part, ControllerPart) and (prefix := role_naming(part)[0])
        )
        for habit, count in counts.most_common(1):
            if count >= _OFTEN:
                code = Call("partial", Name("Controller"), compact=False, **self._keywords(*habit))
                self.definitions[self._scope.claim(["controller"], noun="controller")] = code
                return habit
        return None

    def _name_sets(self, noun: str, sets: list[Pairs], parts: Sequence[Part]) -> None:
        """First what most sets have, then the recurring part of the others, and then whole sets."""
        if usual := _usual_pairs([pairs for pairs in sets if pairs]):
            self._define(noun, usual, "")
        often = Counter(pair for pairs in sets for pair in pairs)
        recurring = [tuple(pair for pair in pairs if often[pair] >= _OFTEN) for pairs in sets]
        for candidates, least in ((recurring, _OFTEN), (sets, 2)):
            counts = Counter(candidates)
            # Many sets with the same keys, as one for each tenant, are left for a loop to fill in.
            alike = Counter(tuple(dict(pairs)) for pairs, count in counts.items() if count >= least)
            for pairs, part in zip(candidates, parts, strict=True):
                is_usual = counts[pairs] >= least and alike[tuple(dict(pairs))] <= _MOST_ALIKE
                if pairs and is_usual and (noun, pairs) not in self._named:
                    own = without(pairs, self._base(noun, pairs))
                    # The component is what usually sets a group of objects apart.
                    telling = [value for key, value in own if key.endswith(("component", "/name"))]
                    keys = [key.rpartition("/")[2] for key, _ in own]
                    flags = [
                        key if len(words(key)) > 1 else f"{whole.partition('.')[0]} {key}"
                        for key, (whole, value) in zip(keys, own, strict=True)
                        if value == "true"
                    ]
                    name = part.key.name
                    self._define(
                        noun,
                        pairs,
                        *telling,
                        *flags,
                        *(keys if len(keys) == 1 else ()),
                        name,
                        *(f"{name} {key}" for key in keys),
                    )

    def _base(self, noun: str, pairs: Pairs) -> Pairs:
        """The largest of the named sets that these pairs include."""
        inside = (each for pair in pairs for each in self._beginning_with.get((noun, pair), ()))
        return max((each for each in inside if not without(each, pairs)), key=len, default=())

    def _define(self, noun: str, pairs: Pairs, *about: str) -> None:
        size = len(self._start)
        titles = [title[size:] if title[:size] == self._start else title for title in map(words, about)]
        name = self._scope.claim(*([*title, noun] for title in titles), noun=noun, upper=True)
        self.definitions[name] = self.metadata(noun, pairs) or dictionary(())
        self._named[noun, pairs] = name
        bases = self._beginning_with.setdefault((noun, pairs[0]), [])
        bases += [pairs] if len(bases) < _MOST_BASES else []


def _usual_pairs(sets: list[Pairs]) -> Pairs:
    """The pairs that most of the sets have together, chosen so that naming them saves the most."""
    counts = Counter(pair for pairs in sets for pair in pairs)
    chosen: list[tuple[str, str]] = []
    best: Pairs = ()
    saved = 0
    holders = [set(pairs) for pairs in sets]
    for pair, _ in counts.most_common():
        holders = [pairs for pairs in holders if pair in pairs]
        if len(holders) <= max(len(sets) // 2, 1):
            break
        chosen.append(pair)
        if len(holders) * len(chosen) > saved:
            best, saved = tuple(sorted(chosen)), len(holders) * len(chosen)
    return best
