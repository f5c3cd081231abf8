"""The authorizer, the validation and the reader, each against a real server."""

import copy
import json
import random
import time
from dataclasses import replace

import pytest

from rbacgen import RbacgenError
from rbacgen.access.aggregation import effective_rules
from rbacgen.model.manifest import rule_manifest, to_manifest
from rbacgen.model.objects import Binding, Subject
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.yaml_text import yaml_documents
from rbacgen.sources.loading import load
from rbacgen.sources.read.manifests import File, read_data, read_files
from tests.support import manifests, strategies
from tests.support.strategies import NAMESPACES, REQUESTS, random_rbac

pytestmark = pytest.mark.conformance

REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
SUBJECTS = [
    *strategies.SUBJECTS[:3],
    *(Subject("User", f"u{number}") for number in range(20)),
    *(Subject("Group", f"g{number}") for number in range(10)),
    *(Subject("ServiceAccount", f"s{number}", namespace) for number in range(5) for namespace in NAMESPACES),
]


def path_of(manifest):
    metadata = manifest.get("metadata") or {}
    is_namespaced = not manifest["kind"].startswith("Cluster")
    place = f"/namespaces/{metadata.get('namespace') or 'default'}" if is_namespaced else ""
    root = "/api/v1" if manifest["kind"] == "ServiceAccount" else f"/apis/{manifests.VERSION}"
    return f"{root}{place}/{manifest['kind'].lower()}s"


def random_review(rng, built_in):
    subject = rng.choice(SUBJECTS).key()
    user = f"system:serviceaccount:{subject.namespace}:{subject.name}" if subject.namespace else subject.name
    groups = [f"g{rng.randrange(20)}", *(["system:masters"] if rng.random() < 0.01 else [])]
    request = rng.choice(REQUESTS)
    if rng.random() < 0.3:
        groups.append("system:authenticated")
        user, rule = rng.choice(built_in)
        resource, _, subresource = rng.choice(rule.resources).partition("/")
        verb, group = rng.choice([*rule.verbs, "delete"]), rng.choice([*rule.groups, "apps"])
        request = request._replace(
            verb=verb, group=group, resource=resource, subresource=subresource, url=None
        )
    elif rng.random() < 0.15:
        request = rng.choice(REQUESTS[-15:])
    if request.url is not None:
        question = {"nonResourceAttributes": {"verb": request.verb, "path": request.url}}
    else:
        fields = request._replace(namespace=rng.choice(["", "kube-system", *NAMESPACES]))._asdict()
        question = {"resourceAttributes": {key: value for key, value in fields.items() if value}}
    return {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user, "groups": groups, **question},
    }


def wait_for_aggregation(server, wanted):
    def rule_set(rules):
        return {json.dumps(rule, sort_keys=True) for rule in rules or ()}

    deadline = time.monotonic() + 120
    while True:
        live = server.get(f"/apis/{manifests.VERSION}/clusterroles")["items"]
        stored = {role["metadata"]["name"]: rule_set(role.get("rules")) for role in live}
        unsettled = [
            k.name
            for k, rules in wanted.items()
            if not k.namespace and stored[k.name] != rule_set(map(rule_manifest, rules))
        ]
        if not unsettled:
            return
        assert time.monotonic() < deadline, f"the controller aggregates these differently: {unsettled}"
        time.sleep(0.5)


def test_ten_thousand_fresh_questions_get_the_servers_answers(server, run, tmp_path):
    seed = random.SystemRandom().randrange(10**6)
    print(f"seed {seed}")
    rng = random.Random(seed)
    generated = list(random_rbac(rng, 40, SUBJECTS))
    feeding = (("rbac.authorization.k8s.io/aggregate-to-edit", "true"),)
    generated += [
        replace(
            next(role for role in Rbac(generated).roles if role.rules and not role.namespace),
            name="feeder",
            labels=feeding,
        ),
        Binding(
            "RoleBinding", "admins", "east", role_name="admin", subjects=(Subject("ServiceAccount", "s0"),)
        ),
    ]
    rbac, builtin = Rbac(generated), load("builtin").rbac
    for namespace in NAMESPACES:
        server.kubectl("create", "namespace", namespace)
    for manifest in map(to_manifest, rbac):
        assert server.request("POST", path_of(manifest), manifest)[0] == 201
    server.start_controller_manager("--controllers=clusterrole-aggregation")
    wait_for_aggregation(server, effective_rules(rbac.on_top_of(builtin)))

    built_in = [
        (f"system:serviceaccount:kube-system:{role.name.rpartition(':')[2]}", rule)
        for role in builtin.roles
        for rule in role.rules
        if role.of_controller and rule.resources
    ]
    built_in += [("system:serviceaccount:east:s0", rule) for _, rule in built_in[::4]]
    reviews = [random_review(rng, built_in) for _ in range(10_000)]
    theirs = [
        "yes" if server.request("POST", REVIEWS, each)[1]["status"]["allowed"] else "no" for each in reviews
    ]
    (tmp_path / "objects.yaml").write_text(yaml_documents(rbac))
    ours = run(
        "can-i", "--batch", "-", "-f", tmp_path / "objects.yaml", input=manifests.as_file(reviews)
    ).stdout.split()
    assert [each for each, a, b in zip(reviews, ours, theirs, strict=True) if a != b] == []
    assert 1000 < theirs.count("yes") < 9000


SOUND = [
    manifests.role("r", "get core:pods a", "get /x", labels={"a.io/b": "c"}),
    manifests.role("r", "get core:pods", namespace="default"),
    manifests.role("r", selects={"a": "b"}),
    manifests.binding("b", "r", "ann", "ServiceAccount/default/bot"),
    manifests.binding("b", "r", "Group/g", "ServiceAccount/bot", namespace="default", kind="Role"),
    {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "a", "annotations": {"k": "v"}},
        "imagePullSecrets": [{"name": "s"}],
    },
]
VALUES = [
    None,
    "",
    "A",
    "a b",
    "a/b",
    "a:b",
    "..",
    "x" * 64,
    "Role",
    "User",
    "ServiceAccount",
    1,
    True,
    [],
    [""],
    [None],
    {},
    {"a": "b"},
]
FIELDS = [
    "name",
    "Name",
    "apiGroup",
    "resourceName",
    "resourceNames",
    "nonResourceURLs",
    "matchExpressions",
    "rules",
    "secrets",
]


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for each in value.values() if isinstance(value, dict) else value:
            yield from containers(each)


def damaged(rng):
    manifest = copy.deepcopy(rng.choice(SOUND))
    holder = rng.choice(list(containers(manifest)))
    keys = list(range(len(holder))) if isinstance(holder, list) else [*holder, *holder, rng.choice(FIELDS)]
    key = rng.choice(keys)
    # These decide the request's path, and not the server's verdict.
    if (holder is manifest and key in ("kind", "apiVersion", "metadata")) or (
        holder is manifest["metadata"] and key == "namespace"
    ):
        return damaged(rng)
    holder[key] = rng.choice(VALUES)
    return manifest


def test_damaged_manifests_get_the_servers_verdicts(server):
    rng = random.Random(1)
    cases = [damaged(rng) for _ in range(2000)]
    theirs = [
        server.request("POST", f"{path_of(c)}?dryRun=All&fieldValidation=Strict", c)[0] == 201 for c in cases
    ]
    ours = [not read_data([case], "case").problems for case in cases]
    assert [(case, b) for case, a, b in zip(cases, ours, theirs, strict=True) if a != b] == []
    assert 200 < sum(theirs) < 1800


WORDS = """
    yes Off NULL ~ 1e3 1E+3 .5 -.5 5. +1 08 0o17 0O17 0x1F 0X1f 0b11 -0b11 1_000 _1 1:30 2024-01-02
    2024-01-02T03:04:05Z 12e45678 99999999999999999999999 0xFFFFFFFFFFFFFFFFF 1.2.3 = 0x 1e yES -. +
"""


def test_unquoted_words_mean_what_they_mean_to_kubectl(server):
    def text(number, word):
        return (
            f"apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: w{number}\nsecrets:\n- name: {word}\n"
        )

    def ours(document):
        try:
            return [account.secrets for account in read_files([File("f", document.encode())]).objects]
        except RbacgenError:
            return []

    documents = [text(number, word) for number, word in enumerate(WORDS.split())]
    server.kubectl("create", "-f", "-", input="---\n".join(documents), check=False)
    accounts = read_data([server.get("/api/v1/namespaces/default/serviceaccounts")], "live").objects
    theirs = {account.name: [account.secrets] for account in accounts}
    assert [ours(each) for each in documents] == [
        theirs.get(f"w{number}", []) for number in range(len(documents))
    ]
    assert theirs
