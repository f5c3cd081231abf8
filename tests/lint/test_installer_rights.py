import pytest

from rbacgen.lint import Installer
from tests.lint.builders import account, as_yaml, binding, findings, granted, role, view_of

TARGET = role("get,list core:pods", name="target")
BOUND = binding("target", "dev/worker", namespace="dev")


def refusals(manifests, *rules, groups=(), existing=(), namespace=None):
    cluster = view_of([*granted(*rules, to="ci", name="ci", namespace=namespace), *existing])
    found = findings(manifests, installer=Installer("ci", groups, cluster))
    return {finding.object: finding.message for finding in found if finding.check == "installer-escalation"}


def test_binding_a_wider_role_is_refused_for_what_is_lacking():
    (message,) = refusals([BOUND], "get core:pods", existing=[TARGET]).values()
    assert "lacks list on pods in dev;" in message


@pytest.mark.parametrize(
    ("rule", "namespace", "refused"),
    [
        ("bind rbac:clusterroles names=target", None, False),
        ("bind rbac:clusterroles names=target", "dev", False),
        ("bind rbac:clusterroles names=target", "ops", True),
        ("bind rbac:clusterroles names=other", None, True),
        ("bind rbac:roles", None, True),
        ("* core:pods", "dev", False),
    ],
)
def test_what_lets_a_binding_through(rule, namespace, refused):
    assert bool(refusals([BOUND], rule, existing=[TARGET], namespace=namespace)) == refused


def test_escalate_limited_by_name_serves_only_to_change_a_role():
    named = "escalate rbac:clusterroles names=target"
    assert list(refusals([TARGET], named)) == ["ClusterRole/target"]
    assert refusals([TARGET], named, existing=[role("get core:pods", name="target")]) == {}


def test_the_sources_cannot_vouch_for_themselves_when_the_cluster_is_given():
    assert list(refusals([binding("cluster-admin", "ci")], "get core:pods")) == [
        "ClusterRoleBinding/cluster-admin"
    ]


def test_without_the_cluster_what_vouches_for_the_installer_is_named():
    manifests = [*granted("* *:*", to="ci"), role("get core:pods", name="system:basic-user"), TARGET]
    found = findings(manifests, installer=Installer("ci"))
    vouching = {finding.object for finding in found if finding.check == "installer-own-rights"}
    assert vouching == {"ClusterRoleBinding/app", "ClusterRole/system:basic-user"}


def test_what_the_cluster_holds_is_not_missing():
    before = view_of([TARGET, account("worker", "dev"), binding("cluster-admin", "ci", name="ci")])
    assert findings([account("other", "dev"), BOUND], installer=Installer("ci", (), before)) == []


def test_masters_are_exempt():
    assert refusals([TARGET, BOUND], "get core:nodes", groups=("system:masters",)) == {}


def test_the_installers_rights_may_be_among_the_sources(run, project):
    project.write({"all.yaml": as_yaml([*granted("get core:pods"), TARGET, BOUND])})
    result = run("lint", "all.yaml", "--installer", "system:serviceaccount:ops:app", "--format", "json")
    refused = [finding["object"] for finding in result.json["findings"] if finding["severity"] == "error"]
    assert (result.exit_code, refused) == (1, ["ClusterRole/target", "RoleBinding/dev/target"])
