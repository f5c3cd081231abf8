"""Lint over all settings at once, against lint of each setting, and of the same rules written otherwise."""

import random
from dataclasses import replace

import pytest

from rbacgen.analyses.lint import Installer, LintSettings, lint
from rbacgen.model.objects import Account, Binding, Role, Rule, Subject
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View
from tests.support.conditional import all_settings, random_conditional

RBAC = "rbac.authorization.k8s.io"
VERBS = ("get", "list", "watch", "create", "patch")
RULES = [
    (VERBS, ("",), ("secrets", "pods", "pods/exec", "serviceaccounts/token", "events"), ("", "bot")),
    (VERBS, ("",), ("secrets", "pods"), ()),
    (("*", "get"), ("*", "example.com"), ("*",), ()),
    (("*", "patch"), ("apps",), ("deployments", "*"), ("bot",)),
    (("bind", "escalate"), (RBAC,), ("clusterroles", "roles"), ("r0", "r1", "cluster-admin")),
    (("impersonate",), ("",), ("serviceaccounts", "users"), ("bot", "ann")),
    (("get", "list"), ("",), ("nodes", "podz"), ()),
]
SUBJECTS = [
    Subject("User", "ann"),
    Subject("Group", "devs"),
    Subject("Group", "system:authenticated"),
    *(Subject("ServiceAccount", name, "east") for name in ("bot", "default")),
]
# These two advise on a declaration as a whole, and hold back where a gate may make it useful.
ON_DECLARATIONS = ("redundant-rule", "empty-selector")
# Which entry of a rule is at fault depends on what stands beside it.
ON_WORDS = ("inapplicable-verb", "name-pattern", "nameless-verb", "out-of-scope", "unknown-resource")


def random_rule(rng, _):
    def some(words):
        return tuple(rng.sample(words, rng.randint(1, min(3, len(words)))))

    verbs, groups, resources, names = rng.choice(RULES)
    return Rule(
        some(verbs), some(groups), some(resources), some(names) if names and rng.random() < 0.3 else ()
    )


def generated(seed):
    made = random_conditional(random.Random(seed), subjects=SUBJECTS, rule=random_rule)
    # Some checks keep quiet about sources that have no account or no binding at all.
    always = (
        Account("ServiceAccount", "other", "east"),
        Binding("ClusterRoleBinding", "other", role_name="other"),
    )
    plain = {rule for role in made.roles if role.selectors is None for rule in role.rules}

    def without_copies(item):
        """In an aggregated role, a feeder's rule counts as the server's copy, and is not reported."""
        is_aggregated = isinstance(item, Role) and item.selectors
        return replace(item, rules=tuple(r for r in item.rules if r not in plain)) if is_aggregated else item

    return made.with_objects((*map(without_copies, made.objects), *always))


def linted(rbac, setting, *, settled=False, installer=None):
    objects = rbac.resolve(setting) if settled else rbac
    source = Source("rbac", objects, setting=setting, release=setting.release)
    return lint(View([source], Options(no_builtin=True)), LintSettings(), installer)


def verdicts(found, without=()):
    """Of several chains any may be shown, so a chain counts by its subjects and its end."""
    return {
        (f.check, f.severity, f.object)
        if f.check != "escalation-path"
        else (f.check, fact.split()[0], f.facts[-1].split()[1])
        for f in found
        if f.check not in (*ON_DECLARATIONS, *without)
        for fact in (f.facts[:-1] if f.check == "escalation-path" else [""])
    }


def facts(found, without=()):
    skipped = (*ON_DECLARATIONS, *ON_WORDS, "escalation-path", *without)
    return {
        (f.check, f.severity, f.object, fact) for f in found if f.check not in skipped for fact in f.facts
    }


@pytest.mark.parametrize("seed", range(8))
def test_a_finding_arises_in_just_the_settings_that_show_it(seed):
    rbac, installer = generated(seed), Installer("ann") if seed % 3 == 0 else None
    settings = list(all_settings(rbac.space))
    found = linted(rbac, settings[0][1], installer=installer)
    # The installer hears of each lacking verb only once, at the first object that needs it.
    loose = ("installer-cannot-create",)
    seen = set()
    for witness, setting in settings:
        plain = linted(rbac, setting, settled=True, installer=installer)
        shown = [finding for finding in found if setting.holds(finding.condition)]
        assert verdicts(shown, loose) == verdicts(plain, loose), witness
        seen |= facts(plain, loose)
    assert facts(found, loose) == seen
    for finding in (each for each in found if each.setting):
        showing = [len(witness.gates) for witness, setting in settings if setting.holds(finding.condition)]
        assert finding.setting.holds(finding.condition)
        assert len(finding.setting.gates) == min(showing)


def split(rule, rng):
    field = rng.choice(["verbs", "groups", "resources", "names"])
    pieces = [replace(rule, **{field: (word,)}) for word in getattr(rule, field)] or [rule]
    return [replace(p, guards=tuple(g for g in p.guards if g.value in getattr(p, g.field))) for p in pieces]


@pytest.mark.parametrize("seed", range(12))
def test_it_does_not_matter_how_rules_are_split_or_ordered(seed):
    rbac, rng = generated(seed), random.Random(seed)

    def rewritten(item):
        if not isinstance(item, Role):
            return item
        rules = [piece for rule in item.rules for half in split(rule, rng) for piece in split(half, rng)]
        return replace(item, rules=tuple(rng.sample(rules, len(rules))))

    other = Rbac(tuple(map(rewritten, rng.sample(rbac.objects, len(rbac.objects)))), rbac.space)
    settings = [setting for _, setting in all_settings(rbac.space)]
    one, two = linted(rbac, settings[0]), linted(other, settings[0])
    assert facts(one) == facts(two)
    for setting in settings:
        shown = ([each for each in found if setting.holds(each.condition)] for found in (one, two))
        assert verdicts(next(shown), ON_WORDS) == verdicts(next(shown), ON_WORDS)
