"""`--with`: what a further rendering changes goes under its gate."""

import random
from itertools import combinations

from rbacgen import (
    OWN,
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Group,
    Role,
    ServiceAccount,
    User,
    allow,
)
from rbacgen.groups import CORE
from rbacgen.model.matching import permissions
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from tests.importer.style import complaints

PODS = allow("get").on(CORE, "pods")
SECRETS = allow("list").on(CORE, "secrets")


def rbac(*declarations):
    return Rbac(item for each in declarations for item in each.objects)


def granted(objects, key=Key("ClusterRole", "", "app")):  # noqa: B008
    role = objects.role(key)
    return {str(each) for rule in role.rules for each in permissions(rule)} if role else set()


def test_added_and_removed_objects(imported):
    old, new = Controller("old", PODS), Controller("new", PODS)
    package = imported(old, Next=[new])
    assert package.files["gates.py"].endswith('NEXT = Gate("Next", default=False)\n')
    assert 'namespace="default").when(NEXT)' in package
    assert 'namespace="default").when(~NEXT)' in package
    assert (package.objects(), package.objects("Next")) == (rbac(old), rbac(new))


def test_rules_keep_their_place(imported):
    after = ClusterRole("app", SECRETS, PODS)
    package = imported(ClusterRole("app", PODS, allow("get").on_urls("/x")), A=[after])
    assert '"secrets").when(A), allow("get").on(CORE, "pods"), allow("get").on_urls("/x").when(~A)' in package
    assert package.objects("A") == rbac(after)


def test_a_role_that_a_controller_gains_is_a_gated_rule(imported):
    package = imported(Controller("app", PODS), A=[Controller("app", PODS, SECRETS.within(OWN))])
    assert 'allow("list").on(CORE, "secrets").within(OWN).when(A)' in package


def test_single_verbs_resources_names_and_subjects(imported):
    def app(verbs, resources, names, users):
        return ClusterRole(
            "app",
            allow(*verbs).on(CORE, "pods"),
            allow("create").on(CORE, *resources),
            allow("update").on(CORE, "leases").named(*names),
        ).bound_to(*map(User, users))

    package = imported(
        app(["get", "delete"], ["events"], ["a"], ["ann", "bob"]),
        A=[app(["get", "list"], ["events", "secrets"], ["a", "b"], ["ann", "cat"])],
    )
    assert 'allow("get", when(~A, "delete"), when(A, "list")).on(CORE, "pods")' in package
    assert '.on(CORE, "events", when(A, "secrets"))' in package
    assert '.named("a", when(A, "b"))' in package
    assert '.bound_to(User("ann"), when(A, User("cat")), when(~A, User("bob")))' in package


def test_lifting_a_limit_to_names_is_another_rule(imported):
    package = imported(ClusterRole("app", SECRETS.named("a")), A=[ClusterRole("app", SECRETS)])
    assert granted(package.objects()) == {'list secrets named "a"'}
    assert granted(package.objects("A")) == {"list secrets"}


def test_two_gates_add_or_remove_the_same_thing(imported):
    after = [ClusterRole("app", SECRETS), ClusterRole("extra", PODS)]
    package = imported(ClusterRole("app", PODS), A=after, B=after)
    assert '"secrets").when(A | B)' in package
    assert '"pods").when(~A & ~B)' in package
    assert package.objects("A", "B") == rbac(*after)


def test_one_gates_verb_does_not_meet_anothers_resource(imported):
    package = imported(
        ClusterRole("app", PODS),
        A=[ClusterRole("app", allow("get", "delete").on(CORE, "pods"))],
        B=[ClusterRole("app", allow("get").on(CORE, "pods", "secrets"))],
    )
    assert granted(package.objects("A", "B")) == {"get pods", "delete pods", "get secrets"}


def test_one_gates_subject_does_not_meet_anothers_role(imported):
    def binding(role, *users):
        return ClusterRoleBinding("app", ClusterRoleRef(role), *map(User, users))

    package = imported(binding("view", "ann"), A=[binding("view", "ann", "bob")], B=[binding("admin", "ann")])
    assert package.objects("A", "B") == rbac(binding("admin", "ann"))


def test_changed_metadata_is_a_second_form_with_the_same_rules(imported):
    labelled = {"labels": {"a": "b"}}
    package = imported(
        ClusterRole("app", PODS),
        A=[ClusterRole("app", PODS, **labelled)],
        B=[ClusterRole("app", PODS, SECRETS)],
    )
    assert package.text.count('"pods"') == 1
    assert package.objects("A", "B") == rbac(ClusterRole("app", PODS, SECRETS, **labelled))


def test_of_two_changes_to_the_metadata_the_last_wins_with_a_note(imported):
    plain, first, last = (ServiceAccount("app", namespace="a", labels={"v": v}) for v in "012")
    package = imported(plain, A=[first], B=[last])
    assert package.objects("A", "B") == rbac(last)
    assert "ServiceAccount/a/app: A and B each change" in package.notes


def test_a_gate_that_changes_nothing_is_still_declared(imported):
    package = imported(ClusterRole("app", PODS), Idle=[ClusterRole("app", PODS)])
    assert [gate.name for gate in package.policy.gates] == ["Idle"]
    assert "Idle changes nothing" in package.notes


def test_gates_whose_names_collide_as_constants(imported):
    names = ["class", "Read", "Core", "I", "a-b", "a_b", "AB", "G9", "G10", "G010", "X" * 200]
    package = imported(ClusterRole("app"), **{name: [ClusterRole(name)] for name in names})
    assert {name: [role.name for role in package.objects(name)] for name in names} == {n: [n] for n in names}
    assert complaints(package.path) == ""


def test_the_base_may_be_empty(imported):
    package = imported(Rbac_create=[Controller("app", PODS)])
    assert (len(package.objects()), len(package.objects("Rbac_create"))) == (0, 3)


def random_chart(seed, gates):
    """Renderings that mostly agree, with texts of every length so that lines break in every way."""
    layout = random.Random(seed)
    pool = [layout.choice("abz名é'\"") * layout.randint(1, 30) + str(n) for n in range(5)]

    def rendering(gate):
        own = random.Random(f"{seed}{gate}")
        usual = random.Random(seed)

        def chance():
            shared = random.Random(usual.random())
            return own if gate and own.random() < 0.1 else shared

        def some(values):
            draw = chance()
            return draw.sample(values, draw.randint(1, 3))

        def rule():
            groups = Group(*random.Random(usual.random()).sample(["", "apps", *pool], usual.randint(1, 3)))
            made = allow(*some(["get", "list", "watch", pool[0]])).on(groups, *some(pool))
            return chance().choice([made, made, made.named(*some(pool))])

        def declaration(name):
            rules = [each for each in (rule(), rule(), rule()) if chance().random() < 0.8]
            labels = chance().choice([{}, {}, {"a": "b"}])
            subjects = some([*map(User, pool), AccountRef("app0", namespace="ops")])
            return chance().choice(
                [
                    Controller(name, *rules, *(each.within(OWN) for each in rules[:1]), labels=labels),
                    ClusterRole(name, *rules, labels=labels).bound_to(*subjects),
                    Role(name, *rules, namespace="default").bound_to(*subjects),
                    ClusterRole(name, aggregates=[labels]),
                ]
            )

        return [declaration(f"app{number}" + "x" * 9 * number) for number in range(5)]

    return rendering(""), {gate: rendering(gate) for gate in gates}


def test_random_charts_come_back_and_no_combination_invents_a_permission(imported, project):
    for seed in range(5):
        gates = ["A", "Gate2" + "x" * 8 * seed, "gate-10" + "y" * 30]
        base, renderings = random_chart(seed, gates)
        package = imported(*base, to=f"chart{seed}", **renderings)
        for on in (each for count in range(4) for each in combinations(gates, count)):
            shown = [rbac(*renderings[gate]) for gate in on] or [rbac(*base)]
            objects = package.objects(*on)
            for key in {role.key for each in (objects, *shown) for role in each.roles}:
                known = set().union(*(granted(each, key) for each in shown))
                assert granted(objects, key) == known if len(on) < 2 else granted(objects, key) <= known
    assert complaints(project.path) == ""
