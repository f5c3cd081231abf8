import random
from itertools import product

import pytest

from rbacgen.access.authorizer import Identity
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.matching import Request
from rbacgen.model.objects import Binding, Role, Rule, Subject
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View

ANN = Subject("User", "ann")


def view_of(*objects):
    return View([Source("test", Rbac(objects))], Options(no_builtin=True))


def bound(name, *rules, namespace=""):
    kind = "RoleBinding" if namespace else "ClusterRoleBinding"
    return Role("ClusterRole", name, rules=rules), Binding(
        kind, name, namespace, role_name=name, subjects=(ANN,)
    )


def rows_by_scope(tables):
    return {
        namespace: [tables.rows[row] for row in tables.about["grids"][grid]]
        for namespace, _, grid in tables.subjects[0].scopes
    }


def summary(tables, namespace=""):
    rows = rows_by_scope(tables)[namespace]
    return [(tables.resources[row.resource].name, row.names, row.verbs, row.implied) for row in rows]


def test_a_named_row_shows_what_an_unlimited_rule_adds(tables_of):
    rules = Rule(("update",), ("",), ("secrets",), ("a", "b")), Rule(("get",), ("",), ("secrets",))
    assert summary(tables_of(view_of(*bound("r", *rules)))) == [
        ("secrets", [], ["get"], []),
        ("secrets", ["a", "b"], ["update"], ["get"]),
    ]


def test_a_namespace_shows_what_is_held_cluster_wide_and_no_urls(tables_of):
    local = Rule(("delete",), ("",), ("pods",)), Rule(("get",), urls=("/metrics",))
    view = view_of(*bound("wide", Rule(("list",), ("*",), ("*",))), *bound("local", *local, namespace="ops"))
    assert summary(tables_of(view), "ops") == [("pods", [], ["delete"], ["list"])]


def test_a_resource_written_with_its_group_does_not_pass_for_the_real_one(tables_of):
    tables = tables_of(view_of(*bound("r", Rule(("get",), ("",), ("deployments.apps",)))))
    assert summary(tables) == [('"deployments.apps" in the group ""', [], ["get"], [])]


def test_a_resource_lists_the_wildcards_that_reach_it(tables_of):
    rule = Rule(("get",), ("", "*", "apps"), ("*", "*/log", "pods/*", "pods/log"))
    resources = tables_of(view_of(*bound("r", rule))).resources
    log = next(resource for resource in resources if resource.name == "pods/log")
    assert {resources[wider].name for wider in log.wider} == {"*", "*.*", "*/log", "*.*/log", "pods.*/log"}


REQUESTS = {
    "pods": Request("", "", "pods"),
    "pods/log": Request("", "", "pods", "log"),
    "deployments.apps": Request("", "apps", "deployments"),
    "/api/v1": Request("", url="/api/v1"),
}


def random_rule(chance):
    def some(*words):
        return tuple(chance.sample(words, chance.randint(1, 2)))

    verbs = some("get", "list", "update", "delete", "bind", "*")
    if chance.random() < 0.2:
        return Rule(verbs, urls=some("/api/v1", "/api/*", "/ap", "*"))
    resources = some("pods", "pods/log", "deployments", "*", "*/log", "pods/*")
    return Rule(verbs, some("", "apps", "*"), resources, some("a", "b") if chance.random() < 0.4 else ())


def marked(row, verb):
    return not {verb, "*"}.isdisjoint(row.verbs + row.implied)


@pytest.mark.parametrize("seed", range(20))
def test_every_cell_is_the_authorizers_answer_and_no_permission_lacks_a_row(tables_of, seed):
    chance = random.Random(seed)
    scopes = enumerate(("", "", "ops", "ops"))
    pairs = [bound(f"r{n}", random_rule(chance), random_rule(chance), namespace=scope) for n, scope in scopes]
    view = view_of(*(item for pair in pairs for item in pair))
    tables = tables_of(view)
    rows = rows_by_scope(tables)
    for position, resource in enumerate(tables.resources):
        if resource.name not in REQUESTS:
            continue
        for namespace, name, verb in product(rows, ("", "a", "b"), (*USUAL_VERBS, "bind")):
            request = REQUESTS[resource.name]._replace(verb=verb, name=name, namespace=namespace)
            allowed = view.authorizer.decide(Identity("ann"), request).allowed
            for row in rows[namespace]:
                if row.resource == position and name in (row.names or [""]):
                    assert marked(row, verb) == allowed, request
            reaching = (
                row
                for row in rows[""] + rows[namespace]
                if row.resource in (position, *resource.wider) and (name in row.names or not row.names)
            )
            assert any(marked(row, verb) for row in reaching) == allowed, request
