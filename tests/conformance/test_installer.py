"""`lint --installer` against a real server, and the real kubectl and Helm."""

import http
import random
import subprocess
import time
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
import yaml

from rbacgen.analyses.lint import Installer
from rbacgen.analyses.lint.installer import MODES
from rbacgen.support.disk import write_files
from scripts.binaries import binary
from tests.lint.builders import RBAC, account, as_yaml, binding, findings, granted, role, view_of

pytestmark = pytest.mark.conformance

CASES = 200
NAMESPACES = ("default", "kube-public")
KINDS = "rbac:roles,clusterroles,rolebindings,clusterrolebindings"
WRITERS = [
    *[f"create,patch {KINDS}"] * 6,
    *(f"create {KINDS}", f"patch {KINDS}", f"create,patch {KINDS} names=TARGET"),
]
RULES = [
    *("get core:pods", "get,list core:pods", "* core:pods", "get core:*", "get *:pods", "get core:pods/log"),
    *(
        "get core:*/log",
        "get core:pods/*",
        "get core:pods names=a",
        "get core:pods names=a,b",
        "get core:nodes",
    ),
    *(
        "get core,apps:pods,deployments",
        "gett core:pods",
        "* *:*",
        "create authorization.k8s.io:selfsubjectaccessreviews",
    ),
]
URL_RULES = ["get /metrics", "get /m*", "get /healthz", "* *", "* /*"]
POWERS = [
    *(
        "bind rbac:clusterroles",
        "bind rbac:roles",
        "bind rbac:clusterroles,roles names=TARGET",
        "bind rbac:* names=x",
    ),
    *("escalate rbac:clusterroles", "escalate rbac:roles", "escalate rbac:clusterroles,roles names=TARGET"),
]


def path_of(manifest):
    namespace = manifest["metadata"].get("namespace")
    return f"/apis/{RBAC}/v1/{f'namespaces/{namespace}/' if namespace else ''}{manifest['kind'].lower()}s"


def created(server, manifests):
    """Create them, and wait for the authorizer: each of its four caches sees the writes in order."""
    name = f"after-{manifests[0]['metadata']['name']}"
    markers = granted("get core:pods", to=name, name=name)
    markers += granted("get core:services", to=name, name=name, namespace="default")
    for manifest in (*manifests, *markers):
        assert server.request("POST", path_of(manifest), manifest)[0] == http.HTTPStatus.CREATED
    deadline = time.monotonic() + 30
    for resource in ("pods", "services"):
        path = f"/api/v1/namespaces/default/{resource}/x"
        while server.request("GET", path, as_user=name)[0] == http.HTTPStatus.FORBIDDEN:
            assert time.monotonic() < deadline


def generated(number):
    """An installer, what is there before, and one object to install."""
    chance = random.Random(number)
    user, target = f"installer-{number}", f"target-{number}"
    group = f"team-{number}"

    def rules(namespace, pool, most):
        chosen = chance.sample(pool + ([] if namespace else URL_RULES), chance.randint(1, most))
        return [each.replace("TARGET", target) for each in chosen]

    before = granted(chance.choice(WRITERS).replace("TARGET", target), to=user, name=f"writer-{number}")
    for index in range(chance.randint(1, 3)):
        name, place = f"held-{number}-{index}", chance.choice((None, None, *NAMESPACES))
        to = chance.choice((user, f"@{group}"))
        if place and chance.random() < 0.5:
            before += granted(*rules(place, RULES + POWERS, 4), to=to, name=name, namespace=place)
        else:
            before += [role(*rules(None, RULES + POWERS, 4), name=name), binding(name, to, namespace=place)]
    namespace = chance.choice((None, *NAMESPACES))
    home = chance.choice((None, namespace))
    wanted = role(*rules(home, RULES, 2), name=target, namespace=home)
    bound = binding(target, "somebody", namespace=namespace, kind=wanted["kind"])
    action = chance.choice(("role", "role", "change", "binding", "binding", "dangling", "aggregated"))
    if action == "change":
        before.append(wanted | {"rules": []})
    aggregated = role(name=target, selects=[{"matchLabels": {"x": "y"}}])
    new = {"binding": bound, "dangling": bound, "aggregated": aggregated}.get(action, wanted)
    return Installer(user, (group,)), [*before, *([wanted] if action == "binding" else [])], new, action


def test_a_fresh_cluster_lints_clean_and_its_discovery_can_serve_as_the_catalogue(server, run, project):
    connect = ("--kubeconfig", server.kubeconfig, "--format", "json")
    assert run("lint", "cluster", *connect).json["findings"] == []
    project.write({"rbac.yaml": as_yaml([role("get coordination.k8s.io:leasecandidates")])})
    (finding,) = run("lint", "rbac.yaml", "--catalogue", "cluster", *connect).json["findings"]
    assert finding["check"] == "not-served"
    assert run("lint", "rbac.yaml").exit_code == 0


def test_a_clusters_filled_in_roles_are_traced_to_what_feeds_them(server, run, project):
    feeder = role("get core:nodes/proxy,podz", name="feeder", labels={f"{RBAC}/aggregate-to-edit": "true"})
    created(server, [feeder, binding("admin", "alice", name="alice")])
    server.start_controller_manager("--controllers=clusterrole-aggregation")
    deadline = time.monotonic() + 30
    while "podz" not in str(server.get(f"/apis/{RBAC}/v1/clusterroles/admin")):
        assert time.monotonic() < deadline
    found = run("lint", "cluster", "--kubeconfig", server.kubeconfig, "--format", "json").json["findings"]
    assert {finding["object"] for finding in found} == {"ClusterRole/feeder", "ClusterRoleBinding/alice"}
    assert [f["check"] for f in found if f["object"] == "ClusterRole/feeder"] == [
        "node-proxy",
        "unknown-resource",
    ]


def test_a_patch_reads_a_secret(server):
    secret = {"metadata": {"name": "key"}, "data": {"key": "c2VjcmV0"}}
    server.request("POST", "/api/v1/namespaces/default/secrets", secret)
    created(server, granted("patch core:secrets", to="patcher", name="patcher"))
    _, answer = server.request("PATCH", "/api/v1/namespaces/default/secrets/key", {}, as_user="patcher")
    assert answer["data"] == secret["data"]


def sent(server, installer, new, exists, mode):
    """The request that writes the object, as a dry run."""
    who = {"as_user": installer.user, "as_groups": installer.groups}
    named = f"{path_of(new)}/{new['metadata']['name']}?dryRun=All"
    if mode == "server-side":
        kind = "application/apply-patch+yaml"
        return server.request("PATCH", f"{named}&fieldManager=test&force=true", new, content_type=kind, **who)
    if exists:
        return server.request("PATCH", named, new, **who)
    return server.request("POST", f"{path_of(new)}?dryRun=All", new, **who)


def is_refused(manifests, installer):
    return any(each.check.startswith("installer") for each in findings(manifests, installer=installer))


def test_generated_installs_are_refused_exactly_when_the_server_refuses(server):
    cases = [generated(number) for number in range(CASES)]
    created(server, [each for _, before, _, _ in cases for each in before])
    outcomes, disagreements = Counter(), []
    for (installer, before, new, action), mode in product(cases, ("create", "server-side")):
        status, answer = sent(server, installer, new, action == "change", mode)
        assert status in (200, 201, 403, 404), answer
        refused = is_refused([new], replace(installer, cluster=view_of(before), mode=mode))
        outcomes[mode, action, refused] += 1
        if refused != (status >= 400):
            disagreements.append((mode, before, new, answer))
    assert disagreements == []
    assert len(outcomes) == 20


def installs(server, mode, user, manifests, folder):
    """Whether the real program, run as that user, succeeds."""
    if not mode.startswith("helm"):
        command = {"server-side": ["apply", "--server-side"]}.get(mode, [mode])
        ran = server.kubectl(*command, "-f", "-", f"--as={user}", input=as_yaml(manifests), check=False)
    else:
        chart = {"Chart.yaml": "apiVersion: v2\nname: app\nversion: 0.1.0\n"}
        write_files(folder / user, chart | {"templates/rbac.yaml": as_yaml(manifests)})
        flags = [f"--kubeconfig={server.kubeconfig}", f"--kube-as-user={user}", "--namespace=kube-node-lease"]
        ran = subprocess.run(
            [binary("helm" if mode == "helm3" else "helm4"), "install", user, folder / user, *flags],
            capture_output=True,
            text=True,
            env={"HOME": str(folder), "KUBECONFIG": str(server.kubeconfig)},
        )
    assert ran.returncode == 0 or "forbidden" in ran.stderr, ran.stderr
    return ran.returncode == 0


def releases_of(user):
    return granted("* core:secrets", to=user, name=f"{user}-releases", namespace="kube-node-lease")


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_is_what_its_program_sends(server, mode, tmp_path):
    outcomes = set()
    verbs = ("get,create,patch", "get,create", "create,patch", "get,patch")
    for number, (writes, by_name) in enumerate(product(verbs, (False, True))):
        user = f"{mode}-{number}"
        escalate = "escalate rbac:clusterroles" + f" names={user}-app" * by_name
        before = [*granted(f"{writes} rbac:clusterroles", escalate, to=user, name=user), *releases_of(user)]
        created(server, before)
        wanted = [role("get core:pods", name=f"{user}-app")]
        succeeded = installs(server, mode, user, wanted, tmp_path)
        assert succeeded != is_refused(wanted, Installer(user, (), view_of(before), mode)), (writes, by_name)
        outcomes.add(succeeded)
    assert outcomes == {True, False}


@pytest.mark.parametrize("mode", MODES)
def test_the_printed_role_installs(server, mode, run, project):
    user = f"least-{mode}"
    wanted = [
        account(user, "default"),
        *granted("get core:nodes", "get /metrics", to=f"default/{user}", name=user),
        *granted("update core:configmaps names=lock", to=f"default/{user}", name=user, namespace="default"),
        binding("view", f"default/{user}", name=user, namespace="kube-public"),
    ]
    project.write({"app.yaml": as_yaml(wanted)})
    printed = run("lint", "app.yaml", "--installer", user, "--installer-mode", mode, "--print-installer-role")
    rights = printed.stdout.replace("name: installer", f"name: {user}-rights")
    created(server, [*yaml.safe_load_all(rights), *releases_of(user)])
    assert installs(server, mode, user, wanted, project.path)
