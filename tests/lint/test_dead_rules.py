import pytest

from rbacgen.analyses.lint import LintSettings, dead_rules
from tests.lint.builders import RBAC, binding, crd, findings, granted, role, verdicts, view_of, warnings

WIDGETS = crd("example.com", "widgets", "Widget")


def test_four_mistakes_give_four_warnings_with_their_corrections():
    rules = ("get core:pods/logs", "get core:secret", "get apps/v1:deployments", "list core:replicasets")
    found = findings(granted(*rules))
    assert {finding.severity for finding in found} == {"warning"}
    assert sorted(finding.message.partition("did you mean ")[2] for finding in found) == [
        "apps?",
        "pods/log?",
        "secrets?",
        "the group apps?",
    ]


@pytest.mark.parametrize(
    ("text", "check", "advice"),
    [
        ("get core:Pod", "resource-alias", "mean pods?"),
        ("get apps:deploy/scale", "resource-alias", "mean deployments/scale?"),
        ("get *:deployment", "resource-alias", "mean deployments?"),
        ("get core:deployment", "wrong-group", "deployments in the group apps"),
        ("get core:deployments.apps", "wrong-group", "deployments in the group apps"),
        ("get core:apps/deployments", "wrong-group", "deployments in the group apps"),
        ("get apps:pods", "wrong-group", '"" (core)'),
        ("get core,batch:pods", "wrong-group", "the group batch has none"),
        ("get CORE:pods", "unknown-group", "the core group"),
        ("get v1:pods", "version-in-group", "the core group"),
        ("get app:deployments", "unknown-group", "mean apps?"),
        ("get RBAC:roles", "unknown-group", f"mean {RBAC}?"),
        ("get rbac.k8s.io:roles", "unknown-group", f"mean {RBAC}?"),
        ("get network.k8s.io:ingresses", "unknown-group", "mean networking.k8s.io?"),
        ("get exampel.com:widgets", "unknown-group", "mean example.com?"),
        ("get *.k8s.io:leases", "partial-wildcard", "list them"),
        ("get core:*/*", "partial-wildcard", "write *"),
        ("get *:*/scael", "unknown-subresource", "mean */scale?"),
        ("get example.com:widgets/status", "unknown-subresource", "drop it"),
        ("get example.com:Widget", "resource-alias", "mean widgets?"),
        ("get example.com:wigdets", "unknown-resource", "mean widgets?"),
        ("get core,other.io:podz", "unknown-resource", "mean pods?"),
        ("get core:deploymnts", "unknown-resource", "deployments in the group apps"),
        ("GET core:pods", "unknown-verb", "mean get?"),
        ("read core:pods", "unknown-verb", "get, list and watch"),
        ("gte /metrics", "unknown-verb", "mean get?"),
        ("list /metrics", "inapplicable-verb", "HTTP method"),
        ("get,bind core:pods", "inapplicable-verb", "bind"),
        ("get metrics", "unmatchable-url", "mean /metrics?"),
        ("get core:pods names=*", "name-pattern", "leave the names out"),
        ("get core:pods names=", "name-pattern", "leave the names out"),
        ("deletecollection core:pods names=a", "nameless-verb", "no names"),
        ("get,update,create coordination.k8s.io:leases names=lock", "nameless-verb", "no names"),
        ("create core:configmaps,pods/eviction names=a", "nameless-verb", "give configmaps a rule"),
        ("list extensions:replicasets", "not-served", "since 1.16; it is in apps"),
        ("get apps,extensions:deployments,ingresses", "not-served", "it is in networking.k8s.io"),
        ("get extensions:*", "not-served", "no longer"),
    ],
)
def test_one_mistake_is_one_warning(text, check, advice):
    (finding,) = warnings([WIDGETS, role(text)])
    assert finding.check == check
    assert advice in finding.message


@pytest.mark.parametrize(
    "text",
    [
        "get,list,watch,create core,apps:pods,pods/log,deployments",
        "get example.com:gadgets,gadgets/status",
        "own example.com:widgets",
        "get app.k8s.io:applications",
        "get apps.kruise.io:statefulsets",
        "get serving.knative.dev:services",
        "get networking.x-k8s.io:gateways",
        "get core,other.io:pods,foos",
        "get,update *:*/scale",
        "get external.metrics.k8s.io:queue-length names=*",
        "use security.openshift.io:securitycontextconstraints",
        "impersonate authentication.k8s.io:userextras/example.com/team",
        "request-serviceaccounts-token-audience core:registry.example.com",
        "create discovery.k8s.io:endpointslices/restricted",
        "create core:pods names=",
        "head /livez/ping",
    ],
)
def test_a_rule_that_works_is_left_alone(text):
    assert findings([WIDGETS, role(text)]) == []


@pytest.mark.parametrize(
    "rules",
    [
        ["list,watch apps,extensions:replicasets"],
        ["list,watch extensions:replicasets", "list,watch apps:replicasets"],
        ["create core:configmaps", "create,get core:configmaps names=a"],
        ["create,patch core:configmaps names=a"],
        ["get,list core:pods/log"],
        ["get apps:deployments,deployments/finalizers"],
    ],
)
def test_a_harmless_entry_is_a_note(rules):
    assert [finding.severity for finding in findings(granted(*rules))] == ["note"]


def test_the_new_group_must_grant_as_much_as_the_old():
    manifests = granted("get,delete extensions:replicasets", "get apps:replicasets")
    assert verdicts(findings(manifests)) == [("not-served", "warning")]


@pytest.mark.parametrize(
    ("text", "release", "expected"),
    [
        ("get coordination.k8s.io:leasecandidates", "1.29", [("not-served", "warning")]),
        ("get coordination.k8s.io:leasecandidates", "1.34", []),
        ("get extensions:ingresses", "1.21", []),
        ("get extensions:ingresses", "1.22", [("not-served", "warning")]),
        ("get scheduling.k8s.io:novelties", "1.40", [("unknown-resource", "note")]),
        ("get scheduling.k8s.io:priorityclases", "1.40", [("unknown-resource", "warning")]),
    ],
)
def test_the_release_decides_what_is_served(text, release, expected):
    assert verdicts(findings([role(text)], release)) == expected


def test_a_cluster_role_that_only_role_bindings_use_reaches_nothing_outside_them():
    shared = [role("get core:nodes,pods", "get /metrics", "bind rbac:clusterroles names=view")]
    shared.append(binding("app", namespace="ops"))
    assert [finding.word for finding in warnings(shared)] == ["nodes", "/metrics"]
    assert warnings([*shared, binding("app")]) == []


def test_a_refused_cluster_role_binding_confines_no_role():
    manifests = [role("get core:nodes"), binding("app", namespace="ops"), binding("app", "/app")]
    assert verdicts(findings(manifests)) == [("invalid-object", "error")]


def test_a_role_lets_a_namespace_be_got_but_not_listed():
    (finding,) = findings(granted("get,list,watch core:namespaces", namespace="ops"))
    assert (finding.check, finding.severity) == ("out-of-scope", "note")
    assert finding.message.startswith("list and watch on namespaces")


def test_a_crd_says_whether_its_resource_is_cluster_scoped():
    manifests = granted("get example.com:widgets", namespace="ops")
    assert warnings([WIDGETS, *manifests]) == []
    (finding,) = warnings([crd("example.com", "widgets", "Widget", "Cluster"), *manifests])
    assert finding.check == "out-of-scope"


def test_a_clean_rule_does_not_vouch_for_a_similar_one():
    rules = [
        "get a.io:things",
        "get b.io/v1:things",
        "get batch.:jobs",
        "get c.io:thing*",
        "gett d.io:things",
    ]
    rules += ["get core:pods names=a", "get core:pods names=a*"]
    assert len(warnings([role(*rules)])) == 5


def test_dead_rules_gives_only_the_unwaived_warnings_and_needs_no_authorizer():
    waived = role("get core:podz", name="waived", annotations={"waive.rbacgen/unknown-resource": "a test"})
    seen = view_of([waived, *granted("get core:nodez,secrets", "get apps,extensions:deployments")])
    assert [finding.word for finding in dead_rules(seen, LintSettings())] == ["nodez"]
    assert not {"base", "authorizer"} & vars(seen).keys()


def test_a_clean_rule_of_another_api_does_not_vouch_for_a_near_miss():
    rules = ("get example.com:ingresses,widgets", "get networking.io:ingresses,widgets")
    assert [finding.check for finding in findings([role(*rules)])].count("unknown-group") == 1
