import pytest

from rbacgen.api import Difference, compare
from rbacgen.schemas import validator
from tests.support.facts import token
from tests.support.manifests import as_file, binding, granted, role

ROBOT = "ServiceAccount/ci/robot"
ADMIN = binding("robot", "cluster-admin", ROBOT)


def devs(*rules, namespace="ci", name="devs"):
    return granted(*rules, to="Group/devs", name=name, namespace=namespace)


@pytest.fixture(autouse=True)
def _no_privileged_pods(project):
    project.write({"rbacgen.toml": "[assume]\nprivileged-pods = false\n"})


@pytest.fixture(params=["role", "subject"])
def opened(diff, request):
    def opened(old, new):
        result = diff(old, new, "--by", request.param, "--fail-on", "privileged", "--format", "json")
        validator("diff").validate(result.json)
        chains = result.json.get("chains", [])
        assert result.exit_code or not chains
        changes = result.json["permissions"] + result.json.get("indirect", [])
        marked = {
            f"{each['verb']} {each['resource']}" for each in changes if "escalation-path" in each["flags"]
        }
        return marked, [(each["subject"], each["holds"]["subject"], each["toAdmin"]) for each in chains]

    return opened


def test_only_the_grants_that_open_the_way_are_marked(opened):
    new = devs("list,create core:pods,services", "create batch:jobs")
    assert opened([ADMIN, *devs()], [ADMIN, *new]) == (
        {"create pods", "create jobs"},
        [("Group/devs", ROBOT, True)],
    )


def test_a_new_binding_opens_it_too(opened):
    new = [ADMIN, *devs("create core:pods")]
    assert opened(new[:2], new) == ({"create pods"}, [("Group/devs", ROBOT, True)])


def test_a_grant_to_the_account_opens_it_for_who_can_act_as_it(opened):
    old = devs("create core:pods")
    assert opened(old, [*old, ADMIN])[1] == [("Group/devs", ROBOT, True)]


@pytest.mark.parametrize("by", ["role", "subject"])
def test_a_role_that_may_be_bound_opens_it_by_growing(diff, by):
    rules = ("bind rbac:clusterroles spare", "create rbac:clusterrolebindings")
    old, new = ([role("spare", rule), *devs(*rules, namespace="")] for rule in ("get core:pods", "* *:*"))
    assert "A new chain to all that cluster-admin holds, for Group/devs" in diff(old, new, "--by", by).stdout


def test_a_plain_read_opens_one_if_a_step_takes_it(diff):
    base = [binding("robot", "cluster-admin", ROBOT), token("robot", "ci")]
    assert "A new chain" in diff(base, [*base, *devs("get core:secrets robot")]).stdout


@pytest.mark.parametrize("kind", ["any", "granted", "privileged"])
def test_a_chain_alone_fails_the_gate(project, kind):
    def running(*more):
        return as_file([ADMIN, *devs("get core:secrets"), *more])

    project.write({"old.json": running(), "new.json": running(token("robot", "ci"))})
    difference = compare("old.json", "new.json")
    assert Difference(chains=difference.chains).fails([kind])


def test_a_chain_of_two_steps_inside_a_namespace(opened):
    old = [
        *granted("create core:pods", to="ServiceAccount/ci/helper", name="helper", namespace="ci"),
        *granted("update core:configmaps", to=ROBOT, namespace="prod"),
    ]
    new = [*old, *devs("create core:serviceaccounts/token helper")]
    assert opened(old, new) == ({"create serviceaccounts/token"}, [("Group/devs", ROBOT, False)])


def test_a_chain_into_another_namespace(opened):
    old = devs("create core:pods")
    new = [*old, *granted("get,update core:configmaps", to=ROBOT, namespace="prod")]
    assert opened(old, new) == ({"update configmaps"}, [("Group/devs", ROBOT, False)])


@pytest.mark.parametrize(
    ("old", "added"),
    [
        ([ADMIN], devs("create core:pods", namespace="web")),
        ([ADMIN, *devs("create batch:jobs", name="jobs")], devs("create core:pods")),
        (granted("get core:pods", to=ROBOT), devs("create core:pods")),
        (granted("update core:configmaps", to=ROBOT, namespace="ci"), devs("create core:pods")),
        (
            [role("r", "update core:configmaps"), binding("r", "r", ROBOT, "Group/devs", namespace="prod")],
            devs("create core:pods"),
        ),
    ],
    ids=["elsewhere", "open already", "harmless", "within the namespace", "held anyway"],
)
def test_what_opens_no_chain(opened, old, added):
    assert opened(old, [*old, *added]) == (set(), [])


def test_a_workload_that_takes_another_account_opens_one(diff):
    def running_as(account):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "ci"}}
        return [ADMIN, *devs("create core:pods/exec"), pod | {"spec": {"serviceAccountName": account}}]

    result = diff(running_as("default"), running_as("robot"), "--fail-on", "privileged")
    assert result.exit_code == 1
    assert "A new chain to all that cluster-admin holds, for Group/devs" in result.stdout


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_the_chain_is_shown_with_its_bindings(diff, output):
    text = diff([ADMIN], [ADMIN, *devs("create core:pods")], "--format", output).stdout
    assert "A new chain to all that cluster-admin holds, for Group/devs" in text
    assert "+ 1. Group/devs has create on pods in ci, through RoleBinding/ci/devs (new.json:3)" in text


def test_a_chain_under_gates_has_its_setting(run, project):
    policy = """
        from rbacgen import *
        A, B = Gate("A", default=False), Gate("B", default=False)
        robot = ServiceAccount("robot", namespace="ci")
        policy = Policy(
            ClusterRole("all", allow("*").on("*", "*")).bound_to(robot).when(A),
            Role("devs", allow("VERB").on("", "pods").when(B), namespace="ci").bound_to(UserGroup("devs")),
        )
    """
    project.write({"old.py": policy.replace("VERB", "get"), "new.py": policy.replace("VERB", "create")})
    result = run("diff", "py:old.py", "py:new.py", "--all-settings", "--no-builtin", "--format=json")
    (chain,) = result.json["chains"]
    assert (chain["when"], chain["featureGates"]) == ("A & B", {"A": True, "B": True})
