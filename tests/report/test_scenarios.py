import random
from itertools import combinations

import pytest

from rbacgen import (
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Gate,
    Policy,
    RoleBinding,
    User,
    UserGroup,
    allow,
    when,
)
from rbacgen.analyses.diff.difference import by_role, by_subject
from rbacgen.model.settings import Setting
from rbacgen.outputs.report.scenarios import slices_of
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.source import Source
from rbacgen.sources.views import View

POLICY = """
    from rbacgen import *

    SNAPSHOTS = Gate("Snapshots", default=False, description="Back volumes up")
    RETENTION = Gate("Retention", default=False)
    PRUNING = Gate("Pruning", default=False, requires=[SNAPSHOTS])
    METRICS = Gate("Metrics", beta("1.32"), ga("1.34", locked=True))

    policy = Policy(
        Controller(
            "backup",
            allow("get", when(since("1.33"), "watch")).on("", "pods"),
            allow("get").on("", "secrets").within("ops").when(SNAPSHOTS).because("it needs the bucket's key"),
            allow("delete").on("", "pods").when(SNAPSHOTS & RETENTION),
            allow("delete").on("batch", "jobs").when(PRUNING),
            allow("get").on_urls("/metrics").when(METRICS),
            namespace="ops",
        ),
        releases=("1.32", "1.34"),
    )
"""


@pytest.fixture
def backup(project):
    project.write({"policy/__init__.py": POLICY})


def scenario(data, name):
    return next(each for each in data.scenarios if each.name == name)


def subject_changes(data, name):
    """By the title of each of the scenario's comparisons."""
    return {
        title: [
            " ".join(filter(None, [change, *data.rules[rule].verbs, *data.rules[rule].targets, namespace]))
            for holders, change, _, rule, *_ in changes
            for holder, namespace in holders
            if rule is not None and "Role/" not in holder
        ]
        for title, _, changes in scenario(data, name).comparisons
    }


def test_a_conditional_verb_is_shown_with_its_own_condition_too(project, report):
    policy = POLICY.replace('"get").on("", "secrets")', '"get", when(RETENTION, "list")).on("", "secrets")')
    project.write({"policy/__init__.py": policy})
    data = report("policy@Retention=true", "--no-builtin")
    [(_, _, changes)] = scenario(data, "Snapshots").comparisons
    rules = [data.rules[rule] for _, _, _, rule, *_ in changes if rule is not None]
    guards = {(*guard,) for rule in rules if "list" in rule.verbs for guard in rule.guards}
    assert guards == {("list", "Retention")}


def test_a_gate_shows_what_it_grants_with_the_reason_and_the_risk(backup, report):
    data = report("--no-builtin")
    assert subject_changes(data, "Snapshots") == {"Turning Snapshots on": ["granted get secrets ops"]}
    *_, position, flags, _ = scenario(data, "Snapshots").comparisons[0][2][-1]
    rule = data.rules[position]
    assert (rule.file, rule.line, rule.reason) == ("policy/__init__.py", 12, "it needs the bucket's key")
    assert flags == ["read-secrets"]
    assert scenario(data, "Snapshots").reason == "Back volumes up"


def test_a_gate_that_needs_another_to_matter_is_not_passed_off_as_harmless(backup, report):
    data = report("--no-builtin")
    assert subject_changes(data, "Retention") == {"Turning Retention on": []}
    [part] = (each for each in data.dependents if "Retention" in each.gates)
    assert (data.rules[part.rule].verbs, part.condition) == (["delete"], "Snapshots & Retention")


def test_a_rule_under_one_gate_in_a_role_under_another_depends_on_both(project, report):
    policy = """
        from rbacgen import *
        A, B = Gate("A", default=False), Gate("B", default=False)
        rules = allow("get").on("", "pods"), allow("list").on("", "secrets").when(A)
        policy = Policy(ClusterRole("r", *rules).when(B))
    """
    project.write({"policy/__init__.py": policy})
    [part] = (each for each in report("--no-builtin").dependents if "A" in each.gates)
    assert (sorted(part.condition.split(" & ")), part.flags) == (["A", "B"], ["read-secrets"])


def test_a_gate_brings_the_gates_that_it_requires(backup, report):
    [(_, flags, _)] = scenario(report("--no-builtin"), "Pruning").comparisons
    assert flags == "--feature-gates Pruning=true,Snapshots=true"


def test_a_locked_gate_says_why_it_shows_nothing(backup, report):
    data = report("--no-builtin")
    assert scenario(data, "Metrics").state == "locked on"
    assert "It is locked" in scenario(data, "Metrics").obstacle
    assert subject_changes(data, "Metrics") == {}


def test_a_release_keeps_the_chosen_gates_and_leaves_the_builtin_roles_out(backup, report):
    data = report("policy@Snapshots=true")
    assert subject_changes(data, "1.32")["From 1.34 to 1.32"] == [
        "revoked watch pods",
        "revoked get /metrics",
    ]
    changes = [change for each in data.scenarios for *_, changes in each.comparisons for change in changes]
    assert all("backup" in holder for holders, *_ in changes for holder, _ in holders)
    assert "gates: Snapshots=true" in data.about["facts"]


GATES = [Gate(name, default=False) for name in "ABC"]


def random_policy(chance):
    def sometimes(declaration):
        return declaration.when(chance.choice([*GATES, ~GATES[0]])) if chance.random() < 0.25 else declaration

    def rule():
        return sometimes(allow(chance.choice(["get", "*"])).on("", chance.choice(["pods", "secrets", "*"])))

    roles = [
        sometimes(
            ClusterRole(f"r{n}", rule(), rule(), labels=chance.choice([{}, {"x": "y"}]), aggregate_to=feeds)
        )
        for n, feeds in enumerate(chance.choices([(), (), ["view"]], k=5))
    ]
    roles.append(sometimes(ClusterRole("gatherer", aggregates=[{"x": "y"}])))
    subjects = [User("ann"), User("bob"), User("cy"), UserGroup("system:authenticated")]
    bindings = []
    for n in range(7):
        role = chance.choice([*roles, ClusterRoleRef("edit")])
        named = chance.choice(subjects), when(chance.choice(GATES), chance.choice(subjects[:3]))
        named = named[: chance.randint(1, 2)]
        wide = ClusterRoleBinding(f"b{n}", role, *named)
        bindings.append(sometimes(chance.choice([wide, RoleBinding(f"b{n}", role, *named, namespace="ops")])))
    return Policy(*roles, *bindings, gates=GATES)


@pytest.mark.parametrize("seed", range(15))
def test_slices_differ_exactly_as_the_whole_does(seed):
    policy = random_policy(random.Random(seed))
    source = Source("policy", layered_policy(policy), policy, policy.setting())
    view = View([source])
    slices = slices_of(view, source)
    settings = [Setting(None, frozenset(names)) for names in ("", "A", "B", "AC")]
    for pair in combinations(settings, 2):
        whole = [source.under(setting).rbac.on_top_of(view.base) for setting in pair]
        for difference in (by_role, by_subject):
            assert difference(*slices.compared(*pair)) == difference(*whole)
        assert by_role(*slices.compared(*pair, subjects=False)) == by_role(*whole)
