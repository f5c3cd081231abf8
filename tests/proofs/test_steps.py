import pytest

from rbacgen import bootstrap
from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import ADMIN, ASSUMPTIONS, STEPS, Goal
from rbacgen.access.escalation.operators import operator_step_names
from rbacgen.access.escalation.steps import CONSTRAINED_STEPS
from rbacgen.model.manifest import to_manifest
from rbacgen.model.matching import Request
from rbacgen.sources.reach import escalation_graph
from rbacgen.sources.source import Options
from rbacgen.sources.views import view
from tests.proofs.step_cases import CASES, IN_A, IN_B, SECRETS, TARGETS, chain_in
from tests.support.manifests import as_file, binding, granted, manifest, namespace, role
from tests.support.snippets import ROOT


def steps_to(project, goal, *objects, **options):
    chain = chain_in(project.path, [*TARGETS, *objects], goal, **options)
    return chain and [hop.step.name for hop in chain.hops]


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_a_step_takes_all_its_needs_however_they_are_split(project, case):
    together = [each.removeprefix("here ") for each in case.rules]
    lacking = {f"without{number}": number for number in range(len(case.rules))}
    objects = [*TARGETS, *case.beside, *case.held_by("apart"), *granted(*together, to="together")]
    project.write(
        {"r.yaml": as_file([*objects, *(o for each in lacking.items() for o in case.held_by(*each))])}
    )
    reach = escalation_graph(view(["r.yaml"]), all_settings=False).reaching(case.goal)
    found = {user: reach.chain(Identity.authenticated(user)) for user in ("apart", "together", *lacking)}
    assert {user for user, chain in found.items() if chain} == {"apart", "together"}
    assert found["apart"].hops[0].step.name == case.step


def test_each_step_has_a_case_and_stands_in_the_manual():
    by_default = {step.name for step in STEPS if not step.assumes or ASSUMPTIONS[step.assumes].default}
    assert by_default - {"read-token"} == {case.step for case in CASES.values()}
    manual = (ROOT / "docs/chains.md").read_text(encoding="utf-8")
    names = {*ASSUMPTIONS, *operator_step_names(), *(step.name for step in (*STEPS, *CONSTRAINED_STEPS))}
    assert {name for name in names if f"`{name}`" not in manual} == set()


@pytest.mark.parametrize(
    "objects",
    [
        granted("create core:pods one", namespace="a"),
        granted("create core:pods", namespace="c"),
        granted("create core:serviceaccounts/token other", namespace="a"),
        granted("impersonate core:users,groups", namespace="a"),
        granted("get core:nodes/proxy", namespace="a"),
        granted("patch core:configmaps aws-auth", namespace="a"),
        granted("patch core:configmaps coredns", namespace="kube-system"),
        granted("create,patch,update rbac:roles,rolebindings,clusterroles,clusterrolebindings"),
        [
            *granted("create rbac:rolebindings", namespace="b"),
            *granted("bind rbac:clusterroles", name="s", namespace="c"),
        ],
        [*granted("patch core:namespaces other"), *granted("create core:pods", name="s", namespace="c")],
        [
            *granted("patch core:namespaces/status other"),
            *granted("create core:pods", name="s", namespace="c"),
        ],
        [
            *granted("create rbac:roles", namespace="b"),
            *granted("escalate rbac:roles one", name="s", namespace="b"),
        ],
        granted("create rbac:clusterroles", "escalate rbac:clusterroles one"),
        granted("patch core:secrets", namespace="a"),
        [*granted("patch core:secrets db", namespace="a"), *CASES["repoint"].beside],
        [*granted("create core:secrets", namespace="c"), *CASES["bootstrap"].beside],
        [*granted("patch core:secrets db", namespace="kube-system"), *CASES["bootstrap"].beside],
        [*granted("create core:pods/exec web-0", namespace="c"), *CASES["enter-host"].beside],
        [
            *granted("patch apps:daemonsets web", "patch apps:deployments", namespace="c"),
            *CASES["enter-host"].beside,
        ],
        [binding("v", "view", "ann", namespace="a")],
        [binding("e", "admin", "ann", namespace="c")],
    ],
)
def test_what_only_looks_like_a_step(project, objects):
    assert steps_to(project, IN_B, *objects) is None


def test_a_need_may_be_met_by_an_account_on_the_way(project):
    found = steps_to(
        project,
        IN_B,
        *granted("create core:serviceaccounts/token", namespace="c"),
        *granted("create rbac:rolebindings", name="write", namespace="b"),
        *granted("bind rbac:clusterroles jobs", name="bind", to="ServiceAccount/c/helper"),
    )
    assert found == ["create-token", "bind"]


def test_edit_in_kube_system_reaches_admin_through_the_built_in_accounts(project):
    assert steps_to(project, ADMIN, binding("e", "edit", "ann", namespace="kube-system"))


def test_a_pod_reads_its_namespaces_config_maps(project):
    goal = Goal.of(Request("get", "", "configmaps", name="x", namespace="c"))
    assert steps_to(project, goal, *granted("create core:pods", namespace="c")) == ["run-pod"]


def test_steps_come_and_go_with_the_release(project):
    socket = granted("get core:pods/exec", namespace="a")
    limited = granted("impersonate:serviceaccount authentication.k8s.io:serviceaccounts ci", namespace="a")
    limited += granted("impersonate-on:serviceaccount:get batch:jobs", name="on")
    assert [bool(steps_to(project, IN_B, *socket, release=r)) for r in ("1.34", "1.35")] == [True, False]
    assert [bool(steps_to(project, IN_B, *limited, release=r)) for r in ("1.35", "1.36")] == [False, True]


@pytest.mark.parametrize(
    ("rules", "release", "gate", "value"),
    [
        (["get core:pods/exec"], "1.35", "AuthorizePodWebsocketUpgradeCreatePermission", "false"),
        (
            ["create admissionregistration.k8s.io:mutatingadmissionpolicies"],
            "1.34",
            "MutatingAdmissionPolicy",
            "true",
        ),
        (
            [
                "impersonate:user-info authentication.k8s.io:users boss",
                "impersonate-on:user-info:get batch:jobs",
            ],
            "1.35",
            "ConstrainedImpersonation",
            "true",
        ),
    ],
)
def test_a_step_depends_on_the_gate_that_governs_it(project, run, proved, rules, release, gate, value):
    table = '[[expect]]\nsubject = "User/ann"\ncannot = "get jobs"\nwithin = "b"\nindirectly = true\n'
    safe = f'when = "{"~" * (value == "true")}{gate}"'
    found = proved(f'release = "{release}"\n{table}{table}{safe}', *TARGETS, *granted(*rules))
    assert [each.witness and each.witness.gates for each in found] == [{gate: value == "true"}, None]
    ask = ("can-i", "get", "jobs", "-n", "b", "--as", "ann", "--indirectly", "-f", "rbac.yaml")
    assert [run(*ask, *more).exit_code for more in ((), ("--feature-gates", f"{gate}={value}"))] == [1, 0]


@pytest.mark.parametrize(
    ("identity", "requests", "goal", "reaches"),
    [
        ("user-info authentication.k8s.io:users boss", "user-info:get batch:jobs", IN_B, True),
        ("user-info authentication.k8s.io:users boss", "user-info:get batch:jobs", IN_A, False),
        ("user-info authentication.k8s.io:users boss", "user-info:list batch:jobs", IN_B, False),
        ("user-info authentication.k8s.io:users boss", "serviceaccount:get batch:jobs", IN_B, False),
        ("arbitrary-node authentication.k8s.io:nodes", "arbitrary-node:get core:secrets", SECRETS, True),
    ],
)
def test_constrained_impersonation_gives_what_both_allow(project, identity, requests, goal, reaches):
    objects = granted(f"impersonate:{identity}", f"impersonate-on:{requests}")
    assert steps_to(project, goal, *objects) == (["impersonate-constrained"] if reaches else None)


@pytest.mark.parametrize(
    ("level", "by_default", "otherwise_enforced"),
    [
        (None, True, False),
        ("privileged", True, True),
        ("baseline", False, False),
        ("restricted", False, False),
        ("Restricted", True, False),
    ],
)
def test_the_label_decides_whether_a_pod_reaches_its_node(project, level, by_default, otherwise_enforced):
    objects = [namespace("d", level), binding("e", "edit", "ann", namespace="d")]
    assert steps_to(project, IN_B, *objects) == (["privileged-pod"] if by_default else None)
    project.write({"rbacgen.toml": "assume.privileged-pods = false"})
    assert bool(steps_to(project, IN_B, *objects)) is otherwise_enforced


@pytest.mark.parametrize(
    ("sign", "reaches"), [([], False), ([role("eks:node-manager", "get core:nodes")], True)]
)
def test_aws_auth_counts_in_a_cluster_only_with_signs_of_eks(project, sign, reaches):
    cluster = [to_manifest(each) for each in bootstrap.policy.resolve()]
    assert bool(steps_to(project, ADMIN, *cluster, *sign, *CASES["aws-auth"].held_by("ann"))) is reaches


def deployment(name, account, **pod):
    spec = {"serviceAccountName": account, "containers": [{"name": "c", "image": "i"}], **pod}
    metadata = {"name": name, "namespace": "a"}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata,
        "spec": {"template": {"spec": spec}},
    }


def test_workloads_say_whom_exec_reaches(project):
    anywhere = granted("create core:pods/exec", namespace="a")
    web, ci = deployment("web", "web"), deployment("build", "ci")
    assert steps_to(project, IN_B, *anywhere, web) is None
    assert steps_to(project, IN_B, *anywhere, web, ci) == ["exec"]
    for pod, reaches in (("web-0", False), ("build-0", True), ("unlisted", True)):
        named = granted(f"create core:pods/exec {pod}", namespace="a")
        assert bool(steps_to(project, IN_B, *named, web, ci)) is reaches
    assert steps_to(project, IN_B, *granted("create core:pods", namespace="a"), web) == ["run-pod"]
    project.write({"rbacgen.toml": "assume.unlisted-workloads = true"})
    assert steps_to(project, IN_B, *anywhere, web) == ["exec"]
    assert steps_to(project, IN_B, *granted("create core:pods/exec", namespace="open")) == ["host-workload"]


@pytest.mark.parametrize(
    "spec",
    [
        {"serviceAccountName": "ci"},
        {"jobTargetRef": {"template": {"spec": {"serviceAccountName": "ci", "containers": []}}}},
    ],
)
def test_an_operators_kind_adds_to_what_exec_reaches_and_takes_nothing_away(project, spec):
    def made(spec):
        return manifest("Runner", "r", "a", spec=spec) | {"apiVersion": "example.com/v1"}

    anywhere = granted("create core:pods/exec", namespace="a")
    assert steps_to(project, IN_B, *anywhere, deployment("web", "web"), made(spec)) == ["exec"]
    assert steps_to(project, IN_B, *anywhere, made({"serviceAccountName": "web"})) == ["exec"]


@pytest.mark.parametrize(
    ("rule", "scope", "steps"),
    [
        ("get core:secrets", "a", ["read-token"]),
        ("get core:secrets", "", ["read-token"]),
        ("get core:secrets ci-token", "a", ["read-token"]),
        ("list core:secrets", "a", ["list-secrets", "read-token"]),
        ("get core:secrets db", "a", None),
        ("get core:secrets", "c", None),
    ],
)
def test_a_token_secret_of_the_source_gives_its_account(project, rule, scope, steps):
    token = manifest("Secret", "ci-token", "a", annotations={"kubernetes.io/service-account.name": "ci"})
    token |= {"apiVersion": "v1", "type": "kubernetes.io/service-account-token"}
    assert steps_to(project, IN_B, *granted(rule, namespace=scope), token) == steps


def test_exec_reaches_the_secrets_that_a_workload_mounts(project):
    for name, reaches in (("db", True), ("tls", False)):
        web = deployment("web", "web", volumes=[{"name": "v", "secret": {"secretName": name}}])
        assert (
            bool(steps_to(project, SECRETS, *granted("create core:pods/exec", namespace="a"), web)) is reaches
        )


@pytest.mark.parametrize(
    ("assumption", "objects"),
    [
        ("node-escape", CASES["volume"].held_by("ann")),
        ("node-authorizer", CASES["joining-node"].held_by("ann")),
        ("interception", CASES["webhook"].held_by("ann")),
        ("aws-auth", CASES["aws-auth"].held_by("ann")),
        ("privileged-pods", [binding("e", "edit", "ann", namespace="unlabelled")]),
        ("token-secrets", granted("get core:secrets", namespace="a")),
    ],
)
def test_an_assumption_can_be_switched(project, assumption, objects):
    objects = list(objects)
    assert bool(steps_to(project, IN_B, *objects)) is ASSUMPTIONS[assumption].default
    for value in (True, False):
        project.write({"rbacgen.toml": f"assume.{assumption} = {str(value).lower()}"})
        assert bool(steps_to(project, IN_B, *objects)) is value


def test_somebody_in_two_groups_pools_their_permissions(project):
    objects = [role("w", "create rbac:clusterrolebindings"), binding("w", "w", "Group/writers")]
    project.write({"r.yaml": as_file([*objects, *granted("bind rbac:clusterroles", to="Group/binders")])})
    reach = escalation_graph(view(["r.yaml"], Options(no_builtin=True))).reaching(ADMIN)
    assert not reach.subjects
    assert reach.chain(Identity.authenticated("ann", ["writers", "binders"]))
