"""Random objects under conditions, and brute force over their settings to compare the engine with."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

from rbacgen import Gate, RbacgenError, alpha, beta, ga, since
from rbacgen.model.conditions import ALWAYS, all_of, any_of
from rbacgen.model.matching import allows
from rbacgen.model.objects import Account, Binding, Guard, Role
from rbacgen.model.origin import Origin
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.space import SettingSpace, Witness
from tests.support.strategies import SUBJECTS, random_binding, random_role, random_rule

A, B = Gate("A", default=False), Gate("B", default=True)
C = Gate("C", default=False, requires=[B])
DATED = Gate("Dated", alpha("1.32"), beta("1.33", default=True), ga("1.34", locked=True))
UNDATED_SPACE = SettingSpace((A, B, C))
DATED_SPACE = SettingSpace((A, B, DATED), Release(1, 32).through(Release(1, 34)))


def all_settings(space):
    """Each valid setting, after the witness that names it with the fewest flags."""
    for release in space.releases:
        settable = [gate for gate in space.gates if gate.settable(release)]
        for flips in product((False, True), repeat=len(settable)):
            values = {g.name: not g.default(release) for g, flip in zip(settable, flips, strict=True) if flip}
            with suppress(RbacgenError):
                yield Witness(release, values), space.setting(release, values)


def random_condition(rng, space, always=0.5):
    if rng.random() < always:
        return ALWAYS
    atoms = [*space.gates, *(since(str(release)) for release in space.releases[1:])]
    literals = [rng.choice([atom, ~atom]) for atom in rng.sample(atoms, rng.randint(1, 3))]
    return rng.choice([all_of, any_of])([literals[0], rng.choice([all_of, any_of])(literals[1:] or literals)])


def random_conditional(rng, space=None, size=3, subjects=SUBJECTS, rule=random_rule):
    """With guards, conditional subjects, `until_fed` roles, metadata, and two objects of one name."""
    space = space or rng.choice([UNDATED_SPACE, DATED_SPACE])
    lines = iter(range(1, 10_000))

    def under(part, condition=None):
        chosen = random_condition(rng, space) if condition is None else condition
        return replace(part, origin=Origin("policy.py", next(lines), chosen))

    def guarded(each):
        fields = [
            f for f in ("verbs", "resources", "names", "urls") if getattr(each, f) and rng.random() < 0.2
        ]
        guards = (Guard(f, rng.choice(getattr(each, f)), random_condition(rng, space, 0)) for f in fields)
        return under(replace(each, guards=tuple(guards)))

    def dressed(item):
        item = replace(item, annotations=rng.choice([(), (), (("note", "a"),), (("note", "b"),)]))
        if isinstance(item, Role):
            count = rng.randint(0, 1) if item.selectors else rng.randint(0, 3)
            return replace(item, rules=tuple(guarded(rule(rng, not item.namespace)) for _ in range(count)))
        if isinstance(item, Binding):
            return replace(item, subjects=tuple(map(under, item.subjects)))
        return replace(item, automount_token=rng.choice([None, False]))

    names = [f"r{number}" for number in range(size)]
    items = [
        *(random_role(rng, name) for name in names),
        random_role(rng, names[0], "east"),
        *(random_binding(rng, f"b{number}", names, subjects) for number in range(size + 1)),
        Account("ServiceAccount", "bot", "east"),
    ]
    objects = []
    for item in items:
        objects.append(under(dressed(item)))
        if objects[-1].origin.condition is not ALWAYS and rng.random() < 0.3:
            other = random_role(rng, item.name) if item.kind == "ClusterRole" else item
            objects.append(under(dressed(other), ~objects[-1].origin.condition))
    return Rbac(tuple(objects), space)


def settled_rules(rbac):
    """Each role's rules in one setting, by a plain walk that shares no code with the engine."""
    cluster_roles = [role for role in rbac.roles if role.kind == "ClusterRole"]

    def feeders(role):
        found, pending = {}, [role]
        while pending:
            current = pending.pop()
            for other in cluster_roles:
                is_selected = any(each.selects(other.labels) for each in current.selectors or ())
                if is_selected and other is not current and other.name not in found:
                    found[other.name] = other
                    pending.append(other)
        return list(found.values())

    def own(role):
        others = feeders(role)
        return role.rules if role in others or not any(other.rules for other in others) else ()

    return {role.key: [rule for each in (role, *feeders(role)) for rule in own(each)] for role in rbac.roles}


def plainly_allows(rbac, rules, subjects, request):
    """`rules` is `settled_rules(rbac)`."""
    return any(
        allows(rule, request)
        for binding in rbac.bindings
        if not binding.namespace or (request.url is None and binding.namespace == request.namespace)
        if any(each.key(binding.namespace) in subjects for each in binding.subjects)
        for rule in rules.get(binding.role, ())
    )
