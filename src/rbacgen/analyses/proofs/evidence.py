"""The breaches of one setting in words, with those of one cause told once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from rbacgen.access.escalation import Chain, Cut, Held, Seeker
from rbacgen.access.escalation.cuts import MOST_CUTS
from rbacgen.access.escalation.isolation import WayOut
from rbacgen.model.conditions import Condition
from rbacgen.model.facts import POD_SECURITY
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Binding, Key, Rule
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.space import Witness
from rbacgen.support.text import counted, listed, printable

_MOST_CAUSES = 10
_MOST_ALIKE = 3
"""Of bindings that differ in nothing but their subject and namespace."""
_MOST_RULES = 5
_MOST_CHAINS = 200
T = TypeVar("T")
_Cause = tuple[Callable[[], Chain], list[Key]]
"""The chain to show, and all who fail for the same reason."""
_Placed = tuple[tuple[Rule, tuple[str, int]], ...]


class Breach(NamedTuple):
    """One of `rules`, `chain` and `ways` is the evidence."""

    subject: Key
    condition: Condition
    rules: Sequence[SourcedRule] = ()
    """Breaches that are about the same rules share the very same list."""
    namespace: str = ""
    binding: Binding | None = None
    holder: Key | None = None
    """The subject of the binding, if the source put it there."""
    lacks: bool = False
    chain: Callable[[Witness], Chain | None] | None = None
    ways: Callable[[Witness], Iterable[WayOut]] | None = None
    seekers: Callable[[Witness], Iterable[Seeker]] | None = None
    """With `chain` or `ways`: what a cut has to keep from the subject."""


def evidence(breaches: Sequence[Breach], witness: Witness) -> tuple[list[str], list[Chain]]:
    """The lines to print, and a chain for each cause."""
    if not breaches[0].seekers:
        return _shortened(list(_of_rules(breaches, witness))), []
    if breaches[0].ways:
        causes, unseen = _of_ways(breaches, witness), breaches[:0]
    else:
        found = (breach.chain(witness) for breach in breaches[:_MOST_CHAINS] if breach.chain)
        causes, unseen = list(_of_chains([chain for chain in found if chain])), breaches[_MOST_CHAINS:]
    chains = [chain() for chain, _ in causes[:_MOST_CHAINS]]
    lines = [
        line
        for chain, (_, alike) in zip(chains, causes[:_MOST_CAUSES], strict=False)
        for line in _chain_lines(chain, alike)
    ]
    lines += [f"and {counted(len(rest), 'more cause')}"] if (rest := causes[_MOST_CAUSES:]) else []
    lines += [f"It also fails for {_names(each.subject for each in unseen)}"] if unseen else []
    return [*lines, *_of_open_namespaces(chains)], chains


def direct_cuts(breaches: Iterable[Breach]) -> list[Cut]:
    """Where no chain counts, a cut closes it for those who break it through that entry alone."""
    entries: dict[Key, set[tuple[Key | None, Key | None]]] = defaultdict(set)
    bindings: dict[Key | None, Binding | None] = {}
    for each in breaches:
        bindings[key := each.binding.key if each.binding else None] = each.binding
        entries[each.subject].add((key, each.holder))
    sole = Counter(entry for own in entries.values() if len(own) == 1 for entry in own)
    cuts = (Cut(b, holder, count) for (key, holder), count in sole.items() if holder and (b := bindings[key]))
    return sorted(cuts, key=lambda each: each.rank)[:MOST_CUTS]


def _chain_lines(chain: Chain, subjects: Iterable[Key]) -> list[str]:
    others = _names(each for each in subjects if each != chain.subject)
    lines = [f"{printable(str(chain.subject))}:", *(f"  {line}" for line in chain.lines())]
    return [*lines, *([f"  Likewise {others}"] if others else [])]


def _of_open_namespaces(chains: Iterable[Chain]) -> Iterator[str]:
    hops = (hop for chain in chains for hop in chain.hops if hop.step.name == "privileged-pod")
    if namespaces := _names(hop.namespace for hop in hops if hop.namespace):
        yield f"Pod Security admits privileged pods in {namespaces}."
        yield f"  Label each such namespace {POD_SECURITY}=baseline, or restricted."
        yield "  If the cluster confines those with no label by other means, assume privileged-pods = false."


def _of_ways(breaches: Sequence[Breach], witness: Witness) -> list[_Cause]:
    alike: dict[object, dict[object, list[tuple[WayOut, Key]]]] = defaultdict(lambda: defaultdict(list))
    for breach in breaches:
        nearest: dict[object, WayOut] = {}
        for way in breach.ways(witness) if breach.ways else ():
            if nearest.setdefault(way.cause, way) is way:
                alike[way.kind][way.cause].append((way, breach.subject))
    # One chain cannot stand for bindings that are reached in another way.
    shaped: dict[object, list[list[tuple[WayOut, Key]]]] = defaultdict(list)
    for kind, by_cause in alike.items():
        for cause in by_cause.values():
            shaped[kind, _longest(cause).length].append(cause)
    causes = (cause for same in shaped.values() for cause in _merged(same))
    return [(_longest(each).chain, [who for _, who in each]) for each in causes]


def _longest(cause: Iterable[tuple[WayOut, Key]]) -> WayOut:
    """It shows the others' part too."""
    return max((way for way, _ in cause), key=lambda way: way.length)


def _merged(causes: Collection[list[T]]) -> Iterable[list[T]]:
    return causes if len(causes) <= _MOST_ALIKE else [[each for cause in causes for each in cause]]


def _shortened(causes: Sequence[list[str]]) -> list[str]:
    more = [f"and {len(causes) - _MOST_CAUSES:,} more"] if len(causes) > _MOST_CAUSES else []
    return [*(line for cause in causes[:_MOST_CAUSES] for line in cause), *more]


def _of_rules(breaches: Iterable[Breach], witness: Witness) -> Iterator[list[str]]:
    """Breaches have one cause if they share their rules, and are told apart by a few bindings at most."""
    alike: dict[_Placed, dict[object, list[Breach]]] = {}
    by_list: dict[int, dict[object, list[Breach]]] = {}
    for each in breaches:
        if id(each.rules) not in by_list:
            present = PermissionSet(each.rules).under(witness.holds).distinct()
            placed = tuple((rule, rule.origin[:2]) for rule, _, _ in present)
            by_list[id(each.rules)] = alike.setdefault(placed, defaultdict(list))
        cause = each.binding.key if each.binding else (each.subject, each.namespace)
        by_list[id(each.rules)][cause].append(each)
    for placed, by_binding in alike.items():
        causes, rules = list(by_binding.values()), [rule for rule, _ in placed]
        if len(causes) <= _MOST_ALIKE:
            yield from (_rule_lines(cause, rules) for cause in causes)
        else:
            rest = [each for cause in causes[1:] for each in cause]
            yield [*_rule_lines(causes[0], rules), _likewise(rest)]


def _rule_lines(cause: Sequence[Breach], rules: Sequence[Rule]) -> list[str]:
    first, subjects = cause[0], list(dict.fromkeys(each.subject for each in cause))
    verbs = ("lacks", "lack") if first.lacks else ("has", "have")
    claim = f"{_names(subjects)} {verbs[len(subjects) > 1]}"
    scope = f" in {printable(first.namespace)}" if first.namespace else ""
    through = f", through {printable(str(first.binding.key))}{_at(first.binding)}" if first.binding else ""
    lines = [f"{claim} {in_words(rule)}{scope}{_at(rule)}{through}" for rule in rules[:_MOST_RULES]]
    return lines + ([f"and {counted(len(rules) - _MOST_RULES, 'more rule')}"] if rules[_MOST_RULES:] else [])


def _likewise(breaches: Sequence[Breach]) -> str:
    namespaces = _names(each.namespace for each in breaches if each.namespace)
    return f"  Likewise {_names(each.subject for each in breaches)}{namespaces and f', in {namespaces}'}"


def _of_chains(chains: Sequence[Chain]) -> Iterator[_Cause]:
    """Chains have one cause if they rest on the same rules, or if one leads to where another begins."""
    by_subject = {each: chain for chain in chains for each in (chain.subject, chain.rests_on[0].subject)}
    alike: dict[object, dict[object, list[Chain]]] = defaultdict(lambda: defaultdict(list))
    for chain in chains:
        passed = (by_subject[each.subject] for each in chain.rests_on if each.subject in by_subject)
        root = min((chain, *passed), key=lambda each: len(each.hops)).rests_on
        alike[tuple(map(_rule_of, root))][tuple(map(_binding_of, root))].append(chain)
    for cause in (each for by_bindings in alike.values() for each in _merged(by_bindings.values())):
        yield partial(max, cause, key=lambda each: len(each.hops)), [each.subject for each in cause]


def _rule_of(held: Held) -> object:
    return held.rule, held.rule.origin[:2]


def _binding_of(held: Held) -> Key | None:
    return held.binding.key if held.binding else None


def _names(things: Iterable[object]) -> str:
    return printable(listed(list(dict.fromkeys(things))))


def _at(part: Rule | Binding) -> str:
    return f" ({part.origin})" if part.origin.file else ""
