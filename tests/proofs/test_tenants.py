"""Tenants by label, what a proof rests on, and what to take away first."""

import pytest

from rbacgen import bootstrap
from rbacgen.model.manifest import to_manifest
from rbacgen.schemas import validator
from tests.support.manifests import as_file, binding, granted, manifest, namespace, role

BY_LABEL = '[[expect]]\nisolated_by = "team"\n'
NO_ADMIN = "[[expect]]\nonly = []\nmay_become_admin = true\n"
METRICS = granted("list metrics.k8s.io:pods", to="Group/system:authenticated", name="usage")
LEAK = binding("leak", "view", "ServiceAccount/red/ci", namespace="blue")


def tenant(name, team=None, level="restricted", holding="edit"):
    team = team or name
    return [namespace(name, level, team=team), binding("devs", holding, f"Group/{team}", namespace=name)]


TENANTS = [*tenant("red"), *tenant("red-prod", "red"), *tenant("blue")]


def names(verdict):
    return {each.name for each in verdict.subjects}


def accept(step, more=""):
    return f'[[accept]]\ncode = "step:{step}"\nbecause = "a policy stops it"\n{more}\n'


def members(group, *users):
    return manifest("Group", group, users=list(users)) | {"apiVersion": "user.openshift.io/v1"}


@pytest.mark.parametrize(
    ("more", "failing"),
    [
        ([], set()),
        ([*tenant("green"), binding("oops", "view", "Group/green", namespace="blue")], {"green"}),
        ([binding("oops", "view", "Group/red", namespace="vault")], {"red"}),
        ([binding("oops", "view", "Group/blue")], {"blue"}),
        ([LEAK], {"red"}),
        (tenant("green", level=None), {"green"}),
        (granted("list core:nodes", to="Group/red"), set()),
        (
            [
                binding("ops", "view", "Group/ops", "ServiceAccount/flux/a", namespace=n)
                for n in ("red", "blue")
            ],
            set(),
        ),
        ([members("red", "ann"), members("blue", "ann", "bob")], {"ann"}),
        ([members("red", "ann"), members("blue", "ann"), members("ops", "ann")], set()),
    ],
)
def test_nobody_who_is_bound_in_a_tenant_reaches_beyond_it(proved, more, failing):
    (found,) = proved(BY_LABEL + 'but = ["Group/ops", "ServiceAccount/flux/*"]', *TENANTS, *more)
    assert (found.holds, names(found)) == (not failing, failing)
    validator("expectation").validate(found.as_json())


@pytest.mark.parametrize(
    "objects",
    [
        [namespace("red"), binding("devs", "view", "ann", namespace="red")],
        [namespace("red", team="red"), binding("devs", "view", "ann", namespace="other")],
        [*TENANTS, namespace("green", taem="green")],
    ],
)
def test_a_label_that_misses_its_tenants_proves_nothing(proved, objects):
    assert "wrong reason" in proved(BY_LABEL, *objects)[0].failure


def test_the_stray_binding_is_cut_before_the_tenants_own(proved):
    (found,) = proved(BY_LABEL, *TENANTS, binding("oops", "view", "Group/blue", namespace="vault"))
    assert [each.binding.name for each in found.cuts] == ["oops", "devs"]


def test_every_namespace_has_its_name_as_a_label(proved):
    assert names(proved('[[expect]]\nisolated_by = "kubernetes.io/metadata.name"', *TENANTS)[0]) == {"red"}


def test_an_open_namespace_is_told_with_both_remedies(proved):
    (found,) = proved(NO_ADMIN, *tenant("red", level=None))
    assert "pod-security.kubernetes.io/enforce" in found.failure
    assert "privileged-pods = false" in found.failure
    (found,) = proved("assume.privileged-pods = false\n" + NO_ADMIN, *tenant("red", level=None))
    assert found.holds
    assert "privileged-pods = false" in found.as_json()["assumptions"]
    assert proved('[[expect]]\nonly = []\nmay = "get nodes"', *TENANTS)[0].assumptions == ()


@pytest.mark.parametrize(
    "table", [BY_LABEL, '[[expect]]\nisolated = { red = "Group/red", blue = "Group/blue" }\n']
)
def test_one_cause_hides_no_other_however_many_share_it(proved, table):
    crowd = [each for number in range(210) for each in tenant(f"a{number}")] if table == BY_LABEL else []
    both, rest = proved(
        f'{table}{table}ignoring = "list pods.metrics.k8s.io"', *crowd, *TENANTS, *METRICS, LEAK
    )
    assert {chain.end.binding.name for chain in both.chains} == {"usage", "leak"}
    assert ({chain.end.binding.name for chain in rest.chains}, names(rest)) == ({"leak"}, {"red"})


@pytest.mark.parametrize(
    ("table", "holds"),
    [
        ('subject = "ann"\ncannot = "get secrets"\nignoring = "get secrets ca"', True),
        ('subject = "ann"\ncannot = "get secrets"\nignoring = "get secrets other"', False),
        ('subject = "ann"\ncannot = "get secrets"\nignoring = "get secrets"', False),
        ('subject = "ClusterRole/r"\ncannot = "* secrets"\nignoring = "get secrets ca"', True),
        ('only = []\nmay = "get secrets"\nindirectly = true\nignoring = "get secrets ca"', True),
        ('only = []\nmay_hold_wildcards = true\nignoring = "* widgets.example.com"', True),
        ('subject = "bob"\ncannot = "create *"', True),
        ('subject = "bob"\ncannot = "create selfsubjectaccessreviews"', False),
    ],
)
def test_what_is_passed_over(proved, table, holds):
    table = table.replace('subject = "ann', 'subject = "User/ann').replace('"bob', '"User/bob')
    (found,) = proved(f"[[expect]]\n{table}", *granted("get core:secrets ca", "* example.com:widgets"))
    assert found.holds is holds, found.failure


@pytest.mark.parametrize(
    ("acceptance", "failing"),
    [
        ("", set()),
        ('object = "Group/red"', set()),
        ('object = "Group/blue"', {"red"}),
        ("until = 2001-01-01", {"red"}),
    ],
)
def test_an_accepted_step_is_not_taken(proved, acceptance, failing):
    """`cluster-admin` in a namespace can bind itself more roles, which must not bring the step back."""
    tables = BY_LABEL + accept("pod-security-label", acceptance) + accept("exec")
    (found,) = proved(tables, *tenant("red", holding="cluster-admin"), *tenant("blue"))
    assert names(found) == failing
    assert [each["code"] for each in found.as_json()["accepted"]] == (
        [] if failing else ["step:pod-security-label"]
    )


def test_an_accepted_step_leaves_the_other_steps_and_the_other_subjects(proved):
    (found,) = proved(BY_LABEL + accept("run-pod") + accept("change-workload"), *TENANTS, LEAK)
    assert names(found) == {"red"}
    operator = binding("operator", "cluster-admin", "ServiceAccount/red/operator", namespace="red")
    tables = BY_LABEL + accept("pod-security-label", 'object = "ServiceAccount/red/operator"')
    weak = granted(
        "patch core:namespaces", "create core:pods", to="ServiceAccount/red/operator", namespace="red"
    )
    assert proved(tables, *TENANTS, *weak)[0].holds
    # Through the operator, the developers can bind the same rights to themselves.
    assert names(proved(tables, *TENANTS, operator)[0]) == {"red"}


def test_an_acceptance_of_a_step_is_checked(project, run):
    project.write({"in.yaml": as_file(TENANTS), "rbacgen.toml": BY_LABEL + accept("api-service")})
    notes = run("check", "-f", "in.yaml", "--format", "json").json["notes"]
    assert [each["code"] for each in notes] == ["unused-acceptance"]
    project.write({"rbacgen.toml": BY_LABEL + accept("privileged-pods")})
    result = run("check", "-f", "in.yaml")
    assert (result.exit_code, "Did you mean privileged-pod?" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        ('subject = "User/ann"\ncannot = "get secrets"\nwithin = "blue"', "holds"),
        ('subject = "User/ann"\ncannot = "get secrets"\nwithin = "red"', "undecided"),
        ('subject = "User/ann"\ncannot = "get /metrics"', "holds"),
        ('subject = "User/ann"\ncannot = "get secrets"\nwithin = "blue"\nindirectly = true', "undecided"),
        ('subject = "Group/blue"\ncannot = "get secrets"\nwithin = "red"\nindirectly = true', "holds"),
        ('subject = "User/ann"\ncan = "get secrets"\nwithin = "red"', "undecided"),
        ('subject = "User/ann"\ncan = "get secrets"\nwithin = "blue"', "fails"),
        ('only = ["User/ann"]\nmay_hold_wildcards = true', "holds"),
        ("only = []\nmay_hold_wildcards = true", "undecided"),
    ],
)
def test_an_unknown_role_counts_only_where_it_could_turn_the_verdict(proved, table, verdict):
    (found,) = proved(f"[[expect]]\n{table}", *TENANTS, binding("x", "absent", "ann", namespace="red"))
    assert found.verdict == verdict


def test_members_hold_what_their_groups_do(proved):
    mapped = "- {userarn: 'arn:aws:iam::1:user/ann', username: ann, groups: ['system:masters']}"
    aws = manifest("ConfigMap", "aws-auth", "kube-system", data={"mapUsers": mapped}) | {"apiVersion": "v1"}
    tables = (
        NO_ADMIN,
        '[[expect]]\nonly = []\nmay = "delete nodes"\n',
        '[[expect]]\nsubject = "User/ann"\ncannot = "delete nodes"\n',
        '[[expect]]\nsubject = "User/ann"\ncan = "delete nodes"\n',
        '[[expect]]\nonly = "Group/system:masters"\nmay_become_admin = true\n',
    )
    assert list(map(names, proved("".join(tables), *TENANTS, aws))) == [{"ann"}] * 3 + [set()] * 2


def test_a_cut_counts_every_chain_and_not_only_the_shortest(project, run):
    hub, spare = "ServiceAccount/ops/hub", "ServiceAccount/ops/spare"
    objects = [
        binding("hub", "cluster-admin", hub),
        role("token", "create core:serviceaccounts/token hub"),
        binding("users", "token", "a", "b", "c", namespace="ops"),
        *granted("impersonate core:serviceaccounts spare", to="c", namespace="ops"),
        *granted("create rbac:clusterrolebindings", to=spare, name="write"),
        *granted("bind rbac:clusterroles", to="c", name="bind"),
    ]
    project.write({"in.yaml": as_file(objects)})
    found = run("who-can", "delete", "nodes", "--indirectly", "-f", "in.yaml", "--format", "json").json
    validator("who-can").validate(found)
    assert [(each["subject"], each["closes"]) for each in found["cuts"]] == [
        (hub, 3),
        ("User/a", 1),
        ("User/b", 1),
    ]
    assert run("review", "in.yaml", "--format", "json").json["cuts"][0]["closes"] == 3
    assert "out of ClusterRoleBinding/hub" in run("review", "in.yaml").stdout.splitlines()[3]


def test_several_clusters_are_each_judged_alone(project, run):
    fresh = [to_manifest(each) for each in bootstrap.policy.resolve()]
    files = {
        "open.yaml": as_file([*fresh, *tenant("red", level=None), binding("x", "cluster-admin", "ann")]),
        "safe.yaml": as_file([*fresh, *tenant("red"), binding("x", "view", "bob")]),
    }
    project.write(files | {"rbacgen.toml": BY_LABEL})
    found = run("check", "-f", "open.yaml", "-f", "safe.yaml", "--format", "json").json["expectations"]
    assert [(each["source"], each["holds"]) for each in found] == [("open.yaml", False), ("safe.yaml", True)]
    findings = run("lint", "open.yaml", "safe.yaml", "--format", "json").json["findings"]
    assert [each["file"] for each in findings if each["check"] == "cluster-admin"] == ["open.yaml"]


def test_a_leaking_account_does_not_hide_groups_that_are_bound_elsewhere(proved):
    teams = ["a", "b", "c", "d"]
    strays = [binding("oops", "view", f"Group/{each}", namespace=f"x-{each}") for each in teams]
    (found,) = proved(BY_LABEL, *TENANTS, LEAK, *(part for each in teams for part in tenant(each)), *strays)
    assert sorted((each.subject.name, len(each.hops)) for each in found.chains) == [("a", 0), ("red", 1)]
