"""The breaches of one setting in words, with those of one cause told once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rbacgen.access.escalation import Chain, Held
from rbacgen.analyses.proofs.breaches import Breach
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Binding, Key, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.space import Witness
from rbacgen.support.text import counted, listed, printable

_MOST_CAUSES = 10
_MOST_ALIKE = 3
"""Of bindings that differ in nothing but their subject and namespace."""
_MOST_RULES = 5
_MOST_CHAINS = 200
_Placed = tuple[tuple[Rule, tuple[str, int]], ...]


def evidence(breaches: Sequence[Breach], witness: Witness) -> tuple[list[str], list[Chain]]:
    """The lines to print, and the chains among them."""
    if not breaches[0].chain:
        return _shortened(list(_of_rules(breaches, witness))), []
    found = (breach.chain(witness) for breach in breaches[:_MOST_CHAINS] if breach.chain)
    causes = list(_of_chains([chain for chain in found if chain]))
    lines = _shortened([lines for _, lines in causes])
    if unseen := breaches[_MOST_CHAINS:]:
        lines.append(f"It also fails for {_names(each.subject for each in unseen)}")
    return lines, [chain for chain, _ in causes[:_MOST_CAUSES]]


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


def _of_chains(chains: Sequence[Chain]) -> Iterator[tuple[Chain, list[str]]]:
    """Chains have one cause if they rest on the same rules, or if one leads to where another begins."""
    by_subject = {each: chain for chain in chains for each in (chain.subject, chain.rests_on[0].subject)}
    alike: dict[object, dict[object, list[Chain]]] = defaultdict(lambda: defaultdict(list))
    for chain in chains:
        passed = (by_subject[each.subject] for each in chain.rests_on if each.subject in by_subject)
        root = min((chain, *passed), key=lambda each: len(each.hops)).rests_on
        alike[tuple(map(_rule_of, root))][tuple(map(_binding_of, root))].append(chain)
    for by_bindings in alike.values():
        causes = list(by_bindings.values())
        if len(causes) > _MOST_ALIKE:
            causes = [[chain for cause in causes for chain in cause]]
        for cause in causes:
            # The longest shows the others' part too.
            shown = max(cause, key=lambda each: len(each.hops))
            lines = [f"{printable(str(shown.subject))}:", *(f"  {line}" for line in shown.lines())]
            others = _names(each.subject for each in cause if each is not shown)
            yield shown, [*lines, *([f"  Likewise {others}"] if others else [])]


def _rule_of(held: Held) -> object:
    return held.rule, held.rule.origin[:2]


def _binding_of(held: Held) -> Key | None:
    return held.binding.key if held.binding else None


def _names(things: Iterable[object]) -> str:
    return printable(listed(list(dict.fromkeys(things))))


def _at(part: Rule | Binding) -> str:
    return f" ({part.origin})" if part.origin.file else ""
