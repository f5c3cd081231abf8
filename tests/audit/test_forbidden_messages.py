import json

import pytest

from rbacgen.analyses.audit.logs.forbidden import (
    Denial,
    Escalation,
    OwnerRefusal,
    Target,
    Unreadable,
    VerbRefusal,
    refusals_in,
)
from rbacgen.model.matching import Request
from rbacgen.model.objects import RBAC_GROUP, Rule
from tests.audit.logs import OWNER_REFUSAL, denial

MESSAGES = {
    'pods "web" is forbidden: User "ann" cannot get resource "pods/log" in API group "" '
    'in the namespace "a"': Denial("ann", Request("get", "", "pods", "log", "web", "a")),
    'nodes.metrics.k8s.io is forbidden: User "ann" cannot list resource "nodes" '
    'in API group "metrics.k8s.io" at the cluster scope: '
    'RBAC: clusterrole "x" not found': Denial("ann", Request("list", "metrics.k8s.io", "nodes")),
    r'pods is forbidden: User "CORP\\nina &amp; \"co\"" cannot list resource "pods" in API group "" '
    "at the cluster scope": Denial('CORP\\nina & "co"', Request("list", "", "pods")),
    'deployments.apps "web" is forbidden: User "ann" cannot get deployments.apps/scale '
    'in the namespace "a"': Denial("ann", Request("get", "apps", "deployments", "scale", "web", "a")),
    'forbidden: User "zoë😀" cannot get path "/metrics"': Denial("zoë😀", Request("get", url="/metrics")),
    "Forbidden (user=ann, verb=get, resource=nodes, subresource(s)=[pods proxy])": Denial(
        "ann", Request("get", "", "nodes", "pods"), (Request("get", "", "nodes", "proxy"),)
    ),
    "Forbidden (user=ann, verb=get, resource=nodes, subresource=stats)": Denial(
        "ann", Request("get", "", "nodes", "stats")
    ),
    OWNER_REFUSAL: OwnerRefusal(Target("batch", "jobs", "nightly")),
    'secrets "s" is forbidden: cannot set an ownerRef on a resource you can\'t delete: , <nil>': VerbRefusal(
        "delete", Target("", "secrets", "s"), "changing an object's owners takes the right to delete it"
    ),
    f'roles.{RBAC_GROUP} "r" is forbidden: user "ann" (groups=["dev" "system:authenticated"]) '
    "is attempting to grant RBAC permissions not currently held:\n"
    '{APIGroups:[""], Resources:["pods"], ResourceNames:["a}"], Verbs:["get" "list"]}\n'
    '{NonResourceURLs:["/metrics"], Verbs:["get"]}; resolution errors: [x]': Escalation(
        "ann",
        ("dev", "system:authenticated"),
        Target(RBAC_GROUP, "roles", "r"),
        (Rule(("get", "list"), ("",), ("pods",), ("a}",)), Rule(("get",), urls=("/metrics",))),
    ),
    f'roles.{RBAC_GROUP} "r" is forbidden: attempt to grant extra privileges: '
    '[PolicyRule{Resources:["pods"], APIGroups:[""], Verbs:["get"]} {[list] [] [pods] [] []}] '
    "user=&{ann  [dev] map[]} ownerrules=[]": Escalation(
        "ann",
        ("dev",),
        Target(RBAC_GROUP, "roles", "r"),
        (Rule(("get",), ("",), ("pods",)), Rule(("list",), ("",), ("pods",))),
    ),
}


@pytest.mark.parametrize("escapings", range(4))
@pytest.mark.parametrize("message", MESSAGES, ids=range(len(MESSAGES)))
def test_each_form_is_read_however_often_it_was_escaped(message, escapings):
    text = f"sync failed: {message}"
    for _ in range(escapings):
        text = json.dumps({"err": text})
    assert refusals_in(text) == (MESSAGES[message],)


def test_a_line_gives_each_distinct_refusal_once():
    text = f"{denial('list', 'pods')}; err={json.dumps(denial('list', 'pods'))}; {denial('list', 'secrets')}"
    assert [refusal.request.resource for refusal in refusals_in(text)] == ["pods", "secrets"]


def test_an_escaped_refusal_is_found_beside_a_plain_one():
    text = f"{denial('list', 'pods')} err={json.dumps(denial('list', 'secrets'))}"
    assert [refusal.request.resource for refusal in refusals_in(text)] == ["pods", "secrets"]


@pytest.mark.parametrize(
    "text",
    [
        'pods "web" is forbidden: exceeded quota: compute, requested: cpu=1',
        'pods "web" is forbidden: violates PodSecurity "restricted:latest"',
        'Pod "web" is invalid: spec: Forbidden: pod updates may not change fields',
    ],
)
def test_what_admission_refused_is_no_matter_for_rbac(text):
    assert refusals_in(text) == ()


def test_a_message_that_is_cut_short_is_never_read_as_another_request():
    whole = denial("list", "pods")
    for length in range(whole.index("cannot"), len(whole)):
        assert [type(refusal) for refusal in refusals_in(whole[:length])] == [Unreadable]
