from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import Request, allows, overlap, permissions
from rbacgen.model.objects import Requirement, Rule, Selector
from rbacgen.model.permission_set import PermissionSet


def core(verb, resource, *names):
    return Rule((verb,), ("",), (resource,), names)


def url(path):
    return Rule(("get",), urls=(path,))


@pytest.mark.parametrize(
    ("rule", "asked", "answer"),
    [
        (core("get", "pods"), Request("get", "", "pods", "log"), False),
        (core("get", "pods/*"), Request("get", "", "pods", "log"), False),
        (core("get", "*/log"), Request("get", "", "pods", "log"), True),
        (core("get", "*/log"), Request("get", "", "pods/log"), False),
        (core("get", "*"), Request("get", "", "pods", "log"), True),
        (core("get", "*"), Request("get", url="/healthz"), False),
        (core("*", "pods"), Request("escalate", "", "pods"), True),
        (core("get", "pods"), Request("GET", "", "pods"), False),
        (core("get", "pods"), Request("get", "apps", "pods"), False),
        (core("create", "pods", "a"), Request("create", "", "pods"), False),
        (core("get", "pods", "*"), Request("get", "", "pods", name="a"), False),
        (core("list", "pods", ""), Request("list", "", "pods"), True),
        (url("/a*"), Request("get", url="/ab"), True),
        (url("/a**"), Request("get", url="/a"), True),
        (url("/a/*"), Request("get", url="/a"), False),
        (url("/*/b"), Request("get", url="/a/b"), False),
        (url("/a"), Request("get", url="/a/"), False),
    ],
)
def test_a_rule_matches_as_the_authorizer_does(rule, asked, answer):
    assert allows(rule, asked) is answer


def words(*choices, least=1):
    return st.lists(st.sampled_from(choices), min_size=least, max_size=2, unique=True).map(tuple)


verbs = words("get", "list", "*")
rules = st.builds(
    Rule, verbs, words("", "apps", "*"), words("pods", "pods/log", "*/log", "*"), words("a", "b", least=0)
) | st.builds(Rule, verbs, urls=words("/a", "/a*", "/a/*", "/a/b", "*"))
VERBS = ("get", "list", "other")
# Each list has a value that no rule names, so that only a wildcard can stand for a wildcard.
REQUESTS = [
    *(
        Request(*parts)
        for parts in product(VERBS, ("", "apps", "other"), ("pods", "other"), ("", "log"), ("", "a", "b"))
    ),
    *(Request(verb, url=path) for verb, path in product(VERBS, ("/a", "/ab", "/a/b", "/a/c", "/other"))),
]


def allowed(listed):
    listed = list(listed)
    return {request for request in REQUESTS if any(allows(rule, request) for rule in listed)}


@settings(max_examples=60)
@given(rules, rules, rules)
def test_overlap_covering_and_gathering_agree_with_single_requests(wanted, one, other):
    assert allowed(each.as_rule() for each in overlap(one, wanted)) == allowed([one]) & allowed([wanted])
    assert PermissionSet([one, other]).covers(wanted) == (allowed([wanted]) <= allowed([one, other]))
    single = {each for rule in (wanted, one, other) for each in permissions(rule)}
    assert {each for rule in gather(single) for each in permissions(rule)} == single


@pytest.mark.parametrize(
    ("operator", "values", "selected"),
    [
        ("In", ("x",), ["x"]),
        ("NotIn", ("x",), ["y", None]),
        ("Exists", (), ["x", "y"]),
        ("DoesNotExist", (), [None]),
    ],
)
def test_a_selector_treats_a_missing_label_as_kubernetes_does(operator, values, selected):
    selector = Selector(requirements=(Requirement("tier", operator, values),))
    assert [
        tier for tier in ("x", "y", None) if selector.selects((("tier", tier),) if tier else ())
    ] == selected


def test_a_rule_in_words_cannot_repaint_a_terminal():
    rule = Rule(("delete", "get"), ("apps",), ("deployments/scale",), ("\x1b[2J",))
    assert in_words(rule) == 'get, delete on deployments.apps/scale named "\\x1b[2J"'
