"""Objects that the server would refuse, and roles that are not put together as their author thinks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.spelling import Speller, or_else
from rbacgen.analyses.lint.wording import facts_of
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, NEVER, all_of, any_of
from rbacgen.model.grouping import in_words
from rbacgen.model.matching import covers, permissions
from rbacgen.model.objects import Role, Rule, Selector
from rbacgen.model.origin import NOWHERE, Origin
from rbacgen.model.parts import has_rules
from rbacgen.model.rule_index import RuleIndex, positions

_DEFINED_TWICE = "defined-twice"
_FEW_RULES = 32


@SOURCE_CHECKS.check("invalid-object", "error", "The API server would refuse an object")
def invalid_object(context: LintContext) -> Iterator[Finding]:
    """The server would refuse the object, or a chart renders no valid YAML with these values. It is left
    out, and the rest is still linted. With `--skip-invalid`, as for a kustomize base, it is only an
    accepted doubt.
    """
    for each in _problems(context):
        if each.code != _DEFINED_TWICE:
            # Outside any object, only its message tells one fault from the next.
            yield _of_problem(each, each.code if each.object else each.message)


@SOURCE_CHECKS.check(_DEFINED_TWICE, "warning", "An object has two different definitions")
def defined_twice(context: LintContext) -> Iterator[Finding]:
    """Two definitions of one object differ, so the order of applying decides. Remove or rename one."""
    within = (each for each in _problems(context) if each.code == _DEFINED_TWICE)
    return map(_of_problem, dict.fromkeys((*within, *context.view.conflicts)))


def _problems(context: LintContext) -> list[Diagnostic]:
    found = ((*each.problems, *each.optional_problems, *each.invalid_yaml()) for each in context.view.sources)
    return list(dict.fromkeys(each for some in found for each in some))


def _of_problem(problem: Diagnostic, *facts: str) -> Finding:
    origin = Origin(problem.place.file, problem.place.line) if problem.place else NOWHERE
    condition = problem.place.condition if isinstance(problem.place, Origin) else ALWAYS
    message = f"{problem.message}. {' '.join(problem.remedy.splitlines())}".rstrip()
    return Finding(problem.object, origin, message, facts, condition=condition, cause=problem.message)


@SOURCE_CHECKS.check("empty-selector", "warning", "An aggregation selector selects no role")
def empty_selector(context: LintContext) -> Iterator[Finding]:
    """An aggregation selector matches no ClusterRole. Correct the label. Beside a selector that works, or
    if it matches a role in another setting, it is a note.
    """
    aggregated = [role for role in context.roles if role.selectors and not role.origin.is_builtin]
    if not aggregated:
        return
    selection = context.grants.aggregation.selection
    speller = Speller(f"{k}={v}" for role in context.rbac.roles if not role.namespace for k, v in role.labels)
    for role in aggregated:
        fed = {
            selector: any_of(
                each.origin.condition for each in selection.of(replace(role, selectors=(selector,)))
            )
            for selector in role.selectors or ()
        }
        for selector, condition in fed.items():
            words = _in_words(selector)
            if context.witnesses.is_users(words, role.origin.condition):
                continue
            message = f"no ClusterRole matches the selector {words}"
            if condition is not NEVER:
                yield context.about(role, message, (words,), "note", when=~condition)
                continue
            guess = next(
                filter(None, (speller.slip(f"{key}={value}") for key, value in selector.labels)), None
            )
            message += or_else(guess, "label a role for it, or lint that role together with this source")
            # Beside a selector that works, one that waits for other people's roles is usual.
            usual = not guess and any(each is not NEVER for each in fed.values())
            yield context.about(role, message, (words,), "note" if usual else "warning")


@SOURCE_CHECKS.check("universal-selector", "warning", "An aggregation selector selects nearly every role")
def universal_selector(context: LintContext) -> Iterator[Finding]:
    """A selector demands no label, so it gathers `cluster-admin` too. Add `matchLabels`."""
    for role in context.roles:
        for selector in role.selectors or ():
            if selector.selects(()):
                words = _in_words(selector)
                message = (
                    f"the selector {words} demands no label, so it selects every ClusterRole"
                    f"{' that it does not rule out' if selector.requirements else ', cluster-admin included'}"
                    "; add matchLabels"
                )
                yield context.about(role, message, (words,))


def _in_words(selector: Selector) -> str:
    parts = [f"{key}={value}" for key, value in selector.labels]
    parts += [
        f"{key} {operator} {','.join(values)}".rstrip() for key, operator, values in selector.requirements
    ]
    return "{" + ", ".join(parts) + "}"


@SOURCE_CHECKS.check("overwritten-rules", "warning", "An aggregated role has rules of its own")
def overwritten_rules(context: LintContext) -> Iterator[Finding]:
    """An aggregated role has rules of its own, which the controller replaces. Move them to a role that it
    selects.
    """
    for role in context.roles:
        if role.selectors and role.rules and not role.from_server and not role.origin.is_builtin:
            message = "the cluster replaces an aggregated role's rules; move them to a role that it selects"
            condition = role.origin.condition & has_rules(role)
            yield Finding(str(role.key), role.rules[0].origin, message, condition=condition)


@SOURCE_CHECKS.check("redundant-rule", "note", "Other rules of the role grant all that a rule does")
def redundant_rule(context: LintContext) -> Iterator[Finding]:
    """Other rules of the role already grant all of it, in every setting, so narrowing this one changes
    nothing. Delete it, or narrow the others. Go markers are left alone, since controller-gen merges
    them.
    """
    # Each controller repeats the markers that it needs, and controller-gen merges them.
    merged = {item.key for source in context.view.sources if source.from_markers for item in source.declared}
    for role in context.roles:
        if role.selectors is None and len(role.rules) > 1 and role.key not in merged:
            yield from _redundant(context, role)


def _suspects(rules: Sequence[Rule], index: RuleIndex) -> list[int]:
    """The rules whose first permission another rule has too. Among a few, that is cheap to ask."""
    if len(rules) > _FEW_RULES:
        return list(range(len(rules)))
    firsts = [next(permissions(rule), None) for rule in rules]
    return [
        at
        for at, first in enumerate(firsts)
        if first and any(other != at and covers(rules[other], first) for other in index.near(rules[at]))
    ]


def _redundant(context: LintContext, role: Role) -> Iterator[Finding]:
    """Only a rule that is needed in no setting can be deleted."""
    rules, index = role.rules, RuleIndex(role.rules)
    if not (suspects := _suspects(rules, index)):
        return
    conditions = [rule.origin.condition for rule in rules]
    kept = sum(1 << at for at, rule in enumerate(rules) if not rule.guards)
    certain = sum(1 << at for at, condition in enumerate(conditions) if condition is ALWAYS)
    # From the end, so that of two equal rules the later one is reported.
    for at in reversed(suspects):
        rule, others = rules[at], kept & ~(1 << at)
        if rule.origin.bundled or not (masks := index.covering_sets(rule, others)):
            continue
        gated = sorted(mask for mask in masks if not mask & certain)
        covered = all_of(any_of(conditions[other] for other in positions(mask)) for mask in gated)
        condition = role.origin.condition & conditions[at]
        if context.space.implies(condition, covered) and not rule.origin.is_builtin:
            kept = others
            firsts = {(mask & -mask).bit_length() - 1 for mask in masks}
            by = (
                f"the rule at {rules[firsts.pop()].origin}" if len(firsts) == 1 else "other rules of the role"
            )
            message = f"{in_words(rule)} is already granted by {by}"
            yield Finding(str(role.key), rule.origin, message, facts_of([rule]), condition=condition)
