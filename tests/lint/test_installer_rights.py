from dataclasses import replace

import pytest
import yaml

from rbacgen.analyses.lint import Installer
from rbacgen.model.matching import permissions
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from tests.lint.builders import account, as_yaml, binding, findings, granted, role, view_of

TARGET = role("get,list core:pods", name="target")
BOUND = binding("target", "dev/worker", namespace="dev")


def refusals(manifests, *rules, groups=(), existing=(), namespace=None, mode="helm4"):
    cluster = view_of([*granted(*rules, to="ci", name="ci", namespace=namespace), *existing])
    found = findings(manifests, installer=Installer("ci", groups, cluster, mode))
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


@pytest.mark.parametrize(
    ("mode", "named"), [("helm4", True), ("server-side", True), ("helm3", False), ("apply", False)]
)
def test_escalate_limited_by_name_serves_only_a_request_with_a_name(mode, named):
    rule = "escalate rbac:clusterroles names=target"
    assert list(refusals([TARGET], rule, mode=mode)) == ([] if named else ["ClusterRole/target"])
    assert refusals([TARGET], rule, existing=[role("get core:pods", name="target")], mode=mode) == {}


@pytest.mark.parametrize("mode", ["helm4", "create"])
def test_the_printed_role_installs_and_has_nothing_to_spare(mode, run, project):
    wanted = [TARGET, BOUND, account("worker", "dev"), binding("view", "dev/worker", namespace="ops")]
    project.write({"app.yaml": as_yaml(wanted)})
    printed = run("lint", "app.yaml", "--installer", "ci", "--installer-mode", mode, "--print-installer-role")
    objects = view_of(list(yaml.safe_load_all(printed.stdout))).own

    def faults(cluster):
        installer = Installer("ci", (), View([Source("ci", Rbac(cluster))]), mode)
        return [each for each in findings(wanted, installer=installer) if each.check.startswith("installer")]

    assert faults(objects) == []
    for held in objects.roles:
        every = [each for rule in held.rules for each in permissions(rule)]
        for spared in every:
            less = replace(held, rules=tuple(each.as_rule() for each in every if each != spared))
            assert faults([*objects, less]), spared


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


def test_a_binding_whose_role_would_change_is_refused():
    before = binding("other", "dev/worker", name="target", namespace="dev")
    (message,) = refusals([BOUND], "get,list core:pods", existing=[TARGET, before]).values()
    assert "a roleRef cannot change" in message
