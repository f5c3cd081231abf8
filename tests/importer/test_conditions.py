"""A source that has conditions of its own, as a chart has, keeps them."""

from itertools import product

import pytest

from rbacgen import ClusterRole, Gate, RbacgenError, ServiceAccount, User, allow, when
from rbacgen.api import import_policy, load, write_package
from rbacgen.groups import CORE
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.rbac import Rbac
from rbacgen.model.space import SettingSpace
from rbacgen.model.value_tests import Test as ValueTest
from rbacgen.outputs.importer.roundtrip import check_every_setting
from rbacgen.sources.source import Source

CREATE = Gate.testing(ValueTest(("rbac", "create")), True)
VAULT = Gate.testing(ValueTest(("vault", "enabled")), False)
WIDE = Gate.testing(ValueTest(("wide",)), False)
ROLE = ClusterRole(
    "app",
    allow("get", when(WIDE, "list")).on(CORE, "pods"),
    allow("get").on(CORE, "secrets").when(VAULT & ~WIDE),
).bound_to(User("ann"), when(~(VAULT & WIDE), User("bob")))


def chart(*declarations, constraint=ALWAYS, exhaustive=True):
    space = SettingSpace((CREATE, VAULT, WIDE), constraint=constraint, exhaustive=exhaustive)
    gated = Rbac([item for each in declarations for item in each.objects], space)
    setting = space.setting(None, {})
    return Source("helm:app", gated, setting=setting)


def policy_of(source, project):
    imported = import_policy(source)
    write_package(project.path / "policy", imported.files)
    return load("py:policy").policy, imported


def test_every_setting_comes_back_and_the_gates_read_their_values(project):
    source = chart(ROLE.when(CREATE))
    policy, imported = policy_of(source, project)
    assert 'Gate("rbac.create", default=True, value="rbac.create")' in imported.files["gates.py"]
    for states in product((False, True), repeat=3):
        values = dict(zip(("rbac.create", "vault.enabled", "wide"), states, strict=True))
        assert policy.resolve(gates=values) == source.conditional.resolve(
            source.conditional.space.setting(None, values)
        )


def test_what_the_chart_refuses_is_a_requirement_or_a_note(project):
    policy, imported = policy_of(chart(ROLE, constraint=(~VAULT | CREATE) & (~VAULT | ~WIDE)), project)
    assert [list(map(str, gate.requires)) for gate in policy.gates] == [[], ["rbac.create"], []]
    assert imported.notes == (
        "the chart refuses a setting unless ~vault.enabled | ~wide, while the policy accepts it",
    )


def test_forms_that_overlap_only_where_the_chart_refuses(project):
    forms = [ServiceAccount("a", namespace="a", labels={"for": g.name}).when(g) for g in (VAULT, WIDE)]
    policy, _ = policy_of(chart(*forms, constraint=~VAULT | ~WIDE), project)
    assert policy.resolve(gates={"wide": True}).accounts[0].labels == (("for", "wide"),)


def test_a_chart_that_was_not_all_worked_out_says_so():
    assert "not worked out" in import_policy(chart(ROLE, exhaustive=False)).notes[0]


def test_the_round_trip_sees_a_condition_that_differs_in_one_setting():
    source = chart(ROLE.when(CREATE))
    other = source.conditional.with_objects(ROLE.when(CREATE | VAULT & WIDE).objects)
    with pytest.raises(RbacgenError, match="does not reproduce"):
        check_every_setting(
            import_policy(source).files, other, {gate.name: gate for gate in other.space.gates}
        )
