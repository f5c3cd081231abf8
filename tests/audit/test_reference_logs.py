"""Three bugs that reached Kubernetes releases, as a real control plane logged them."""

import pytest

ACCOUNT = "system:serviceaccount:kube-system:"
IN_BOTH_LOGS = {
    ("daemon-set-controller", "create", "apps", "controllerrevisions"),
    ("endpointslice-controller", "update", "", "services/finalizers"),
    ("horizontal-pod-autoscaler", "list", "metrics.k8s.io", "pods"),
}
EXTERNAL_METRICS = ("horizontal-pod-autoscaler", "list", "external.metrics.k8s.io", "queue_depth")


@pytest.mark.parametrize(
    ("log", "expected", "counts"),
    [
        ("audit.log", {*IN_BOTH_LOGS, EXTERNAL_METRICS}, [12, 5, 3, 3]),
        ("controller-manager.log", IN_BOTH_LOGS, [12, 10, 3]),
    ],
)
def test_the_broken_logs_give_the_three_bugs(reference, run, log, expected, counts):
    broken = reference / "audit" / "broken"
    result = run("audit", str(broken / log), "-f", str(broken / "roles.json"), "--format", "json")
    missing = result.json["missing"]
    assert (result.exit_code, result.json["unexplained"]) == (1, [])
    assert {
        (p["user"].removeprefix(ACCOUNT), p["verb"], p["group"], p["resource"]) for p in missing
    } == expected
    assert [each["count"] for each in missing] == counts


@pytest.mark.parametrize("log", ["healthy/audit.log", "broken/audit.log", "broken/controller-manager.log"])
def test_the_builtin_policy_lacks_nothing(reference, run, log):
    result = run("audit", str(reference / "audit" / log), "-f", "builtin", "--format", "json")
    assert (result.exit_code, result.json["missing"], result.json["unexplained"]) == (0, [], [])
    assert result.json["summary"]["checked"] == result.json["summary"]["requests"] > 0
