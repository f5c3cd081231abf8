"""A large cluster's RBAC, as `kubectl get -o json` and `-o yaml` print it."""

from __future__ import annotations

import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from rbacgen.access.aggregation import effective_rules
from rbacgen.model.manifest import Manifest, to_manifest
from rbacgen.model.objects import AGGREGATE_TO, Account, Binding, Object, Role, Rule, Subject
from rbacgen.model.rbac import Rbac
from rbacgen.sources.builtin import builtin_policy

OPERATORS = 40
EVERYWHERE = "platform"
"""The group that is bound to `admin` in every namespace."""
_READ = ("get", "list", "watch")
_WRITE = ("create", "delete", "deletecollection", "patch", "update")


def write_dump(path: Path, namespaces: int, viewed: str = "") -> None:
    """`viewed` is one more resource for a role that feeds `view`, which reaches every namespace."""
    objects = [
        *builtin_policy().resolve(),
        *(item for number in range(OPERATORS) for item in _operator(number)),
        *(item for number in range(namespaces) for item in _tenant(number)),
    ]
    if viewed:
        feeder = next(each for each in objects if each.name == "operator-7-view" and isinstance(each, Role))
        objects.append(replace(feeder, rules=(*feeder.rules, Rule(_READ, ("op7.example.com",), (viewed,)))))
    rbac = Rbac(objects)
    rules, rng = effective_rules(rbac), random.Random(0)
    stored = (replace(item, rules=rules[item.key]) if isinstance(item, Role) else item for item in rbac)
    items = [_as_stored(item, rng) for item in stored]
    whole = {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}
    if path.suffix == ".json":
        path.write_text(json.dumps(whole, indent=4, sort_keys=True) + "\n")
    else:
        path.write_text(yaml.dump(whole, Dumper=yaml.CSafeDumper))


def _as_stored(item: Object, rng: random.Random) -> Manifest:
    manifest = to_manifest(item)
    manifest["metadata"] |= {
        "creationTimestamp": f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T09:00:00Z",
        "resourceVersion": str(rng.randrange(10**8)),
        "uid": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    }
    return manifest


def _operator(number: int) -> Iterator[Object]:
    name, group = f"operator-{number}", (f"op{number}.example.com",)
    kinds = tuple(f"{kind}{number}s" for kind in ("backup", "cluster", "policy", "restore", "schedule"))
    own = (
        Rule((*_READ, *_WRITE), group, kinds),
        Rule(("get", "patch", "update"), group, tuple(f"{kind}/status" for kind in kinds)),
        Rule((*_READ, "create", "update"), ("",), ("configmaps", "services")),
        Rule(("create", "patch"), ("", "events.k8s.io"), ("events",)),
        Rule(_READ, ("",), ("secrets",) if number % 4 == 0 else ("pods",)),
    )
    yield Account("ServiceAccount", name, "operators")
    yield Role("ClusterRole", name, rules=own)
    yield Binding(
        "ClusterRoleBinding", name, role_name=name, subjects=(Subject("ServiceAccount", name, "operators"),)
    )
    for fed, verbs in (("view", _READ), ("edit", _WRITE)):
        rules = tuple(Rule(verbs, group, (kind,)) for kind in kinds)
        yield Role("ClusterRole", f"{name}-{fed}", labels=((f"{AGGREGATE_TO}{fed}", "true"),), rules=rules)


def _tenant(number: int) -> Iterator[Object]:
    namespace = f"team-{number}"

    def account(name: str, home: str = namespace) -> Subject:
        return Subject("ServiceAccount", name, home)

    yield from (Account("ServiceAccount", name, namespace) for name in ("default", "app", "ci"))
    yield Role("Role", "app", namespace, rules=(Rule(_READ, ("",), ("configmaps",), (f"app-{number}",)),))
    yield replace(_binding(namespace, "app", "app", account("app")), role_kind="Role")
    yield _binding(namespace, "platform", "admin", Subject("Group", EVERYWHERE))
    yield _binding(namespace, "owners", "admin", Subject("Group", f"{namespace}-owners"))
    yield _binding(namespace, "developers", "edit", Subject("Group", f"{namespace}-developers"))
    yield _binding(namespace, "viewers", "view", Subject("Group", f"{namespace}-viewers"))
    yield _binding(namespace, "ci", "edit", account("ci"))
    yield _binding(namespace, "lead", "admin", Subject("User", f"lead{number % 700}@example.com"))
    yield _binding(namespace, "on-call", "edit", Subject("Group", f"on-call-{number % 20}"))
    yield _binding(namespace, "auditors", "view", Subject("Group", "auditors"))
    operator = f"operator-{number % OPERATORS}"
    yield _binding(namespace, "operator", f"{operator}-edit", account(operator, "operators"))


def _binding(namespace: str, name: str, role: str, subject: Subject) -> Binding:
    labels = (("app.kubernetes.io/managed-by", "tenants"), ("team", namespace))
    return Binding("RoleBinding", name, namespace, labels, role_name=role, subjects=(subject,))
