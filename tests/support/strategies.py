"""Random RBAC over a small vocabulary, so that rules and questions often meet."""

import random

from rbacgen.model.matching import Request
from rbacgen.model.objects import Binding, Requirement, Role, Rule, Selector, Subject
from rbacgen.model.rbac import Rbac

VERBS = ["get", "list", "*"]
GROUPS = ["", "apps", "*"]
RESOURCES = ["pods", "pods/log", "jobs", "*", "*/log", "pods/*"]
NAMES = ["a", "*", ""]
URLS = ["/a", "/a*", "/a/*", "/*", "*"]
NAMESPACES = ["east", "west"]
SUBJECTS = [
    Subject("User", "ann"),
    Subject("User", "system:serviceaccount:east:bot"),
    Subject("ServiceAccount", "bot", "east"),
    Subject("Group", "system:authenticated"),
    Subject("Group", "system:serviceaccounts:east"),
]
SELECTORS = [
    Selector((("tier", "x"),)),
    Selector((("tier", "y"),)),
    Selector((), (Requirement("tier", "In", ("x", "y")),)),
    Selector((("team", "t"),), (Requirement("tier", "NotIn", ("x",)),)),
]

# Each word above, and one more of each kind that only a wildcard matches.
REQUESTS = [
    *(
        Request(verb, group, resource, subresource, name)
        for verb in ("get", "list", "other")
        for group in ("", "apps", "other")
        for resource in ("pods", "jobs", "other")
        for subresource in ("", "log", "*", "other")
        for name in (*NAMES, "other")
    ),
    *(
        Request(verb, url=url)
        for verb in ("get", "list", "other")
        for url in ("/a", "/ab", "/a/b", "/b", "b")
    ),
]


def some(rng: random.Random, words, most=2):
    return tuple(rng.sample(words, rng.randint(1, most)))


def random_rule(rng, urls=True):
    if urls and rng.random() < 0.2:
        return Rule(some(rng, VERBS), urls=some(rng, URLS))
    names = some(rng, NAMES) if rng.random() < 0.3 else ()
    return Rule(some(rng, VERBS), some(rng, GROUPS), some(rng, RESOURCES), names)


def random_labels(rng):
    return rng.choice([(), (("tier", "x"),), (("tier", "y"),), (("team", "t"), ("tier", "y"))])


def random_role(rng, name, namespace=""):
    if namespace:
        return Role(
            "Role", name, namespace, rules=tuple(random_rule(rng, False) for _ in range(rng.randint(0, 2)))
        )
    if rng.random() < 0.25:
        return Role("ClusterRole", name, labels=random_labels(rng), selectors=some(rng, SELECTORS))
    rules = tuple(random_rule(rng) for _ in range(rng.randint(0, 2)))
    return Role("ClusterRole", name, labels=random_labels(rng), rules=rules)


def random_binding(rng, name, roles, subjects=SUBJECTS):
    namespace = rng.choice(["", *NAMESPACES])
    kind = rng.choice(["Role", "ClusterRole"]) if namespace else "ClusterRole"
    return Binding(
        "RoleBinding" if namespace else "ClusterRoleBinding",
        name,
        namespace,
        role_kind=kind,
        role_name=rng.choice(roles),
        subjects=some(rng, subjects),
    )


def random_rbac(rng, size=3, subjects=SUBJECTS):
    names = [f"r{number}" for number in range(size)]
    return Rbac(
        [
            *(random_role(rng, name) for name in names),
            *(random_role(rng, name, rng.choice(NAMESPACES)) for name in names),
            *(random_binding(rng, f"b{number}", names, subjects) for number in range(size + 1)),
        ]
    )
