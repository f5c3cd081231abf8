"""Public projects' manifests: the findings that the manual counts, and faults seeded into their rules."""

import random
import string
from collections import Counter
from dataclasses import replace

import pytest

from rbacgen.analyses.lint import LintSettings, dead_rules, lint
from rbacgen.catalogue import bundled
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View, view

SERVED = [resource for resource in bundled().resources if resource.served]
GROUPS = sorted({resource.group for resource in SERVED})


@pytest.fixture(scope="module")
def projects(reference):
    folders = sorted(path for path in (reference / "corpus").iterdir() if path.is_dir())
    return {folder.name: view(str(folder), Options(keep_problems=True)) for folder in folders}


def test_the_findings_are_those_that_were_read(projects):
    found = {name: lint(seen, LintSettings()) for name, seen in projects.items()}
    counts = Counter(finding.severity for findings in found.values() for finding in findings)
    assert (counts["error"], counts["warning"]) == (3, 70)
    (finding,) = (each for each in found["prometheus-adapter"] if each.at_least("warning"))
    assert "custom-metrics-server-resources does not exist" in finding.message


def misspelt(word, chance):
    position = chance.randrange(len(word))
    letter = chance.choice([each for each in string.ascii_lowercase if each != word[position]])
    return word[:position] + letter + word[position + 1 :]


def seeded(rule, chance):
    """The rule with one fault: in each of its built-in words, and in the group of each built-in resource."""
    resources = [name for name in rule.resources if any(bundled().get(g, name) for g in rule.groups)]
    words = {
        "verbs": [verb for verb in rule.verbs if verb in USUAL_VERBS],
        "groups": [group for group in rule.groups if group and group in GROUPS],
        "resources": resources,
    }
    for field, chosen in words.items():
        for word in chosen:
            entries = tuple(misspelt(word, chance) if each == word else each for each in getattr(rule, field))
            yield replace(rule, **{field: entries})
    for name in resources:
        wrong = chance.choice([group for group in GROUPS if not bundled().get(group, name)])
        yield replace(rule, groups=(wrong,), resources=(name,))


def test_seeded_faults_are_caught(projects):
    chance = random.Random(1)
    caught = Counter()
    for seen in projects.values():
        faults = [
            (r, rule, fault) for r in seen.own.roles for rule in r.rules for fault in seeded(rule, chance)
        ]
        roles = [
            replace(
                role,
                name=f"{side} {number}",
                rules=tuple(new if each is rule else each for each in role.rules),
            )
            for number, (role, rule, fault) in enumerate(faults)
            for side, new in (("before", rule), ("after", fault))
        ]
        source = Source("seeded", Rbac(roles), resources=seen.sources[0].resources)
        words = {}
        for finding in dead_rules(View([source]), LintSettings()):
            words.setdefault(finding.object.rpartition("/")[2], set()).add((finding.line, finding.word))
        caught.update(
            bool(words.get(f"after {n}", set()) - words.get(f"before {n}", set())) for n in range(len(faults))
        )
    assert caught.total() > 1500
    assert caught[True] / caught.total() >= 0.98
