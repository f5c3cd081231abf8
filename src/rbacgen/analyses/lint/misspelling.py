"""Put one rule, or one subject, to the checks on its words."""

from __future__ import annotations

from functools import lru_cache

from rbacgen.analyses.lint.checks import entries, requests
from rbacgen.analyses.lint.finding import Check
from rbacgen.analyses.lint.rule_context import RULE_CHECKS, Flaw, RuleContext
from rbacgen.analyses.lint.vocabulary import Vocabulary
from rbacgen.catalogue import Catalogue
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import (
    ACCOUNT_PREFIX,
    ACCOUNTS,
    ANONYMOUS,
    AUTHENTICATED,
    MASTERS,
    UNAUTHENTICATED,
    Rule,
    user_key,
)
from rbacgen.model.release import Release

_DEFINING = (entries, requests)
_GROUPS = (ACCOUNTS, AUTHENTICATED, UNAUTHENTICATED, MASTERS, "system:nodes")
_Flaws = tuple[tuple[Check, Flaw], ...]
# These are about how the words go together. `cannot(*READ)` is rightly written with no such care.
_NOT_SPELLING = ("inapplicable-verb", "name-pattern", "nameless-verb", "out-of-scope")


def misspelt(rule: Rule, catalogue: Catalogue, release: Release | None = None) -> list[Diagnostic]:
    """One for each word that matches nothing. Its code is the name of the lint check."""
    return [
        Diagnostic(flaw.message + flaw.advice, "", rule.origin, code=check.name)
        for check, flaw in _checker(catalogue, release).flaws(rule, namespaced=False)
        if check.name not in _NOT_SPELLING and (flaw.severity or check.severity) != "note"
    ]


def meant_subject(kind: str, name: str) -> str:
    """What to write in place of a name that the API server gives to nobody."""
    if name != "*" and not name.startswith("system:"):
        return ""
    if "*" in name:
        return "a subject's name has no wildcards, so name a group"
    prefix = next((each for each in (ACCOUNT_PREFIX, f"{ACCOUNTS}:") if name.startswith(each)), "")
    namespace, _, account = name.removeprefix(prefix).partition(":")
    if prefix and account:
        is_right = kind == "User" and user_key(name).kind == "ServiceAccount"
        return (
            ""
            if is_right
            else f"for the account, write kind: ServiceAccount, name: {account}, namespace: {namespace}"
        )
    group = f"{ACCOUNTS}:{namespace}" if prefix else ACCOUNTS if f"{name}:" == ACCOUNT_PREFIX else name
    if (prefix or group in _GROUPS) and (kind, name) != ("Group", group):
        return f"did you mean the Group {group}?"
    return f"did you mean the User {name}?" if (kind, name) == ("Group", ANONYMOUS) else ""


@lru_cache(maxsize=16)
def _checker(catalogue: Catalogue, release: Release | None) -> RuleChecker:
    return RuleChecker(Vocabulary.of(catalogue, release))


class RuleChecker:
    """Remembers its verdicts: most rules of a large policy repeat, or differ only in words of their own."""

    def __init__(self, words: Vocabulary) -> None:
        self.words = words
        self._verdicts: dict[tuple[object, ...], _Flaws] = {}
        self._clean_shapes: set[tuple[object, ...]] = set()

    def flaws(self, rule: Rule, namespaced: bool) -> _Flaws:
        key = (rule.verbs, rule.groups, rule.resources, rule.names, rule.urls, namespaced)
        verdict = self._verdicts.get(key)
        if verdict is None:
            shape = self._shape(rule, namespaced)
            if shape in self._clean_shapes:
                return ()
            verdict = self._verdicts[key] = self._checked(rule, namespaced)
            if not verdict:
                self._clean_shapes.add(shape)
        return verdict

    def _checked(self, rule: Rule, namespaced: bool) -> _Flaws:
        first: dict[tuple[str, str], tuple[Check, Flaw]] = {}
        for check, flaw in RULE_CHECKS.run(RuleContext(rule, namespaced, self.words)):
            first.setdefault((flaw.field, flaw.entry), (check, flaw))
        return tuple(first.values())

    def _shape(self, rule: Rule, namespaced: bool) -> tuple[object, ...]:
        """The rule without the words that no check can have an opinion on."""
        if rule.names:
            names = rule.names if any(map(requests.NAME_PATTERN.search, rule.names)) else None
            return rule.verbs, rule.groups, rule.resources, names, rule.urls, namespaced
        foreign = self.words.are_foreign(rule.groups, rule.resources)
        return rule.verbs, None if foreign else (rule.groups, rule.resources), rule.urls, namespaced
