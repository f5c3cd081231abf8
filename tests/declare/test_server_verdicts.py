"""The declaring API accepts and refuses what a real server did, wherever it can express the object."""

import json

from rbacgen import (
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Group,
    RbacgenError,
    Role,
    RoleBinding,
    RoleRef,
    ServiceAccount,
    User,
    UserGroup,
    allow,
    select,
)

# The API writes these fields itself, or has no word for them.
INEXPRESSIBLE = (
    "rule: null group",
    "rule: empty names",
    "rule: misspelt resourceName",
    "rule: capital Verbs",
    "rule: verbs as text",
    "rule: no groups",
    "rule: empty groups",
    "role with aggregation",
    "lower-case kind",
    "versioned group",
    "namespace field",
    "account with group",
    "user, wrong group",
    "no kind",
)


def declared_rule(rule):
    declared = allow(*rule.get("verbs", ()))
    if rule.get("apiGroups"):
        declared = declared.on(Group(*rule["apiGroups"]), *rule.get("resources", ()))
    if "nonResourceURLs" in rule:
        declared = declared.on_urls(*rule["nonResourceURLs"])
    return declared.named(*rule["resourceNames"]) if "resourceNames" in rule else declared


def declared_selector(selector):
    expressions = selector.get("matchExpressions", ())
    return select(
        selector.get("matchLabels"), *((e["key"], e["operator"], e.get("values", [])) for e in expressions)
    )


def declared_subject(subject):
    if subject["kind"] == "ServiceAccount":
        return AccountRef(subject["name"], namespace=subject.get("namespace", ""))
    return {"User": User, "Group": UserGroup}[subject["kind"]](subject["name"])


def declare(manifest):
    kind, metadata = manifest["kind"], dict(manifest["metadata"])
    name = metadata.pop("name")
    if kind.startswith("Cluster"):
        metadata.pop("namespace", None)
    if kind == "ServiceAccount":
        return ServiceAccount(name, **metadata)
    if "roleRef" in manifest:
        role = {"Role": RoleRef, "ClusterRole": ClusterRoleRef}[manifest["roleRef"]["kind"]]
        binding = RoleBinding if kind == "RoleBinding" else ClusterRoleBinding
        return binding(
            name, role(manifest["roleRef"]["name"]), *map(declared_subject, manifest["subjects"]), **metadata
        )
    if "aggregationRule" in manifest:
        selectors = manifest["aggregationRule"]["clusterRoleSelectors"]
        return ClusterRole(name, aggregates=[declared_selector(each) for each in selectors], **metadata)
    return (Role if kind == "Role" else ClusterRole)(
        name, *map(declared_rule, manifest["rules"] or ()), **metadata
    )


def is_accepted(manifest):
    try:
        declare(manifest)
    except RbacgenError as error:
        problems = error.problems
    else:
        return True
    assert all(problem.remedy and problem.place.file == __file__ for problem in problems)
    return False


def test_verdicts_agree_with_the_server(reference):
    lines = (reference / "kubernetes" / "validation.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if not case["case"].endswith(INEXPRESSIBLE)]
    assert len(cases) == 78
    assert [case["case"] for case in cases if is_accepted(case["object"]) != case["accepted"]] == []
