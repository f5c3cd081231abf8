"""Proofs against brute force over all the settings of small random policies."""

import os
import random
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from rbacgen import AccountRef, ClusterRoleRef, User, UserGroup, isolated, isolated_by, only, when
from rbacgen.access.authorizer import Identity
from rbacgen.analyses.proofs import Prover
from rbacgen.model.facts import POD_SECURITY, Namespace
from rbacgen.model.matching import Request, allows
from rbacgen.model.objects import Binding, Key, Role
from rbacgen.model.origin import Origin
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View
from tests.proofs import brute_force
from tests.support.conditional import (
    all_settings,
    plainly_allows,
    random_condition,
    random_conditional,
    settled_rules,
)
from tests.support.strategies import NAMES, REQUESTS, SUBJECTS

SEEDS = range(int(os.environ.get("RBACGEN_SEEDS", "12")))
ANN, BOT = User("ann"), AccountRef("bot", namespace="east")


def assert_agrees(rbac, breaks):
    """`breaks` tells, for each expectation, whether one setting's objects break it. Yields the refuted."""
    settings = [(witness, setting, rbac.resolve(setting)) for witness, setting in all_settings(rbac.space)]
    source = Source("random", rbac, setting=settings[0][1])
    prover = Prover.of(View([source], Options(no_builtin=True)))
    for expectation, is_broken in breaks:
        verdict = prover.prove(expectation.as_written())
        premise = expectation.origin.condition
        broken = [each for each in settings if each[1].holds(premise) and is_broken(each[2], each[1])]
        if verdict.code in ("never-applies", "no-such-role"):
            continue
        assert (verdict.witness is None) == (not broken), f"{expectation}: {verdict.failure}"
        assert verdict.holds == (not broken and not verdict.doubts)
        if broken:
            assert len(verdict.witness.gates) == min(len(witness.gates) for witness, _, _ in broken), (
                verdict.failure
            )
            yield verdict, next(objects for witness, _, objects in broken if witness == verdict.witness)


@pytest.mark.parametrize("seed", SEEDS)
def test_direct_expectations(seed):
    rng = random.Random(seed)
    rbac = random_conditional(rng)
    premise, listed = random_condition(rng, rbac.space), random_condition(rng, rbac.space)
    rules = cache(lambda setting: settled_rules(rbac.resolve(setting)))

    def answers(objects, setting, keys, namespaces):
        requests = (Request("get", "", "pods", "", name, n) for name in (*NAMES, "z") for n in namespaces)
        return [plainly_allows(objects, rules(setting), keys, request) for request in requests]

    def of_bot(test, *namespaces):
        return lambda *chosen: test(answers(*chosen, Identity.of(BOT.subject.key()).keys, namespaces))

    def of_others(*namespaces):
        def broken(objects, setting):
            others = {each.key() for each in SUBJECTS} - (
                {ANN.subject.key()} if setting.holds(listed) else set()
            )
            return any(answers(objects, setting, others, namespaces))

        return broken

    def allowed(setting, name):
        held = rules(setting).get(Key("ClusterRole", "", name), ())
        return {request for request in REQUESTS if any(allows(rule, request) for rule in held)}

    others = only(when(listed, ANN)).may("get").on("", "pods")
    breaks = [
        (BOT.can("get").on("", "pods"), of_bot(lambda found: not all(found), "")),
        (
            BOT.can("get").on("", "pods").within("east", "west"),
            of_bot(lambda found: not all(found), "east", "west"),
        ),
        (BOT.cannot("get").on("", "pods"), of_bot(any, "east", "west")),
        (BOT.cannot("get").on("", "pods").within("west"), of_bot(any, "west")),
        (BOT.cannot("get").on("", "pods").outside("west"), of_bot(any, "east")),
        (others, of_others("east", "west")),
        (others.within("east"), of_others("east")),
        (
            ClusterRoleRef("r0").covers(ClusterRoleRef("r1")),
            lambda _, setting: bool(allowed(setting, "r1") - allowed(setting, "r0")),
        ),
    ]
    for verdict, _ in assert_agrees(rbac, [(each.when(premise), broken) for each, broken in breaks]):
        assert len(verdict.failure.splitlines()) > 1


def chained_policy(rng, vocabulary):
    """Mostly RoleBindings, as one ClusterRoleBinding tends to end a chain at once."""
    rbac = random_conditional(
        rng, size=4, subjects=brute_force.SUBJECTS, rule=lambda rng, _: rng.choice(vocabulary)
    )
    objects = [item for item in rbac.objects if item.kind != "ClusterRoleBinding" or rng.random() < 0.4]
    for number in range(6):
        origin = Origin("policy.py", 900 + number, random_condition(rng, rbac.space, 0.7))
        name, namespace = f"more{number}", rng.choice(["", "east", "east", "west", "west"])
        kind, subjects = (
            "RoleBinding" if namespace else "ClusterRoleBinding",
            (rng.choice(brute_force.SUBJECTS),),
        )
        objects.append(
            Role(
                "Role" if namespace else "ClusterRole",
                name,
                namespace,
                rules=tuple(rng.sample(vocabulary, 2)),
            )
        )
        objects.append(
            Binding(
                kind,
                name,
                namespace,
                origin=origin,
                role_kind=objects[-1].kind,
                role_name=name,
                subjects=subjects,
            )
        )
    facts = [
        Namespace(
            name,
            ((POD_SECURITY, rng.choice(["restricted"] * 4 + ["baseline", "privileged"])), ("team", name)),
            Origin("policy.py", 800, random_condition(rng, rbac.space, 0.8)),
        )
        for name in ("east", "west")
    ]
    return Rbac(objects, rbac.space, facts)


def anything_in(namespace, vocabulary):
    for rule in vocabulary:
        resource, _, part = rule.resources[0].partition("/")
        if resource in ("users", "groups", "persistentvolumes", "mutatingwebhookconfigurations"):
            continue
        yield Request(rule.verbs[0], rule.groups[0], resource, part, (*rule.names, "")[0], namespace)


@pytest.mark.parametrize("seed", SEEDS)
def test_indirect_expectations(seed):
    rng = random.Random(seed)
    vocabulary = brute_force.OF_SEVERAL_NEEDS if seed % 2 else brute_force.OF_ONE_NEED
    rbac = chained_policy(rng, vocabulary)
    searches, ann, devs = {}, ANN.subject.key(), UserGroup("devs")

    def steps(objects, subject, *requests):
        if (id(objects), subject) not in searches:
            searches[id(objects), subject] = brute_force.Search(objects, subject)
        return searches[id(objects), subject].steps_to(*requests)

    def reaches(subject, *requests):
        return lambda objects, _: steps(objects, subject, *requests) is not None

    def another_reaches(request):
        def broken(objects, _):
            bound = {each.key() for binding in objects.bindings for each in binding.subjects}
            return any(steps(objects, each, request) is not None for each in bound - {ann})

        return broken

    jobs = {each: Request("get", "batch", "jobs", namespace=each) for each in brute_force.NAMESPACES}
    secrets = Request("get", "", "secrets", namespace="west")
    east, west = (list(anything_in(each, vocabulary)) for each in ("east", "west"))
    trespasses = [reaches(ann, *west), reaches(BOT.subject.key(), *west), reaches(devs.subject.key(), *east)]
    breaks = [
        (ANN.cannot("get").on("batch", "jobs").within("west").indirectly(), reaches(ann, jobs["west"])),
        (
            devs.cannot("get").on("batch", "jobs").outside("west").indirectly(),
            reaches(devs.subject.key(), jobs["east"], jobs["default"], jobs["kube-system"]),
        ),
        (
            ANN.can("get").on("", "secrets").within("west").indirectly(),
            lambda *each: not reaches(ann, secrets)(*each),
        ),
        (only(ANN).may("get").on("", "secrets").within("west").indirectly(), another_reaches(secrets)),
        (only(ANN).may_become_admin(), another_reaches(brute_force.ADMIN)),
        (isolated({"east": [ANN, BOT], "west": [devs]}), lambda *each: any(t(*each) for t in trespasses)),
    ]
    for verdict, objects in assert_agrees(rbac, breaks):
        assert verdict.chains or verdict.expectation.mode == "can"
        for chain in verdict.chains:
            for held in (each for each in chain.rests_on if each.binding):
                assert held.subject in {each.key() for each in objects.get(held.binding.key).subjects}
        if verdict.expectation.origin is breaks[0][0].origin:
            fewest, taken = steps(objects, ann, jobs["west"]), len(verdict.chains[0].hops)
            # The brute force takes the ways to a step's several needs side by side.
            assert taken >= fewest if seed % 2 else taken == fewest


def entries(objects):
    return {
        (binding.key, each.key(binding.namespace))
        for binding in objects.bindings
        for each in binding.subjects
    }


def without(objects, key, subject):
    binding = objects.get(key)
    rest = tuple(each for each in binding.subjects if each.key(binding.namespace) != subject)
    return objects.with_objects([*objects, replace(binding, subjects=rest)])


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_tenants_by_label_and_cuts(seed):
    """A cut closes what trying it shows, and no entry that closes something is missing."""
    rng = random.Random(seed)
    vocabulary = brute_force.OF_SEVERAL_NEEDS if seed % 2 else brute_force.OF_ONE_NEED
    rbac, ann = chained_policy(rng, vocabulary), ANN.subject.key()

    def trespassers(objects, among=None):
        tenants = {each.name for each in objects.namespaces}
        homes = {
            (who, key.namespace) for key, who in entries(objects) if key.namespace in tenants and who != ann
        }
        return {
            who
            for who, home in homes
            if among is None or who in among
            for search in [brute_force.Search(objects, who)]
            if any(
                search.steps_to(*anything_in(n, vocabulary)) is not None
                for n in brute_force.NAMESPACES
                if n != home
            )
        }

    def reaching(request):
        def found(objects, among=None):
            subjects = among or {who for _, who in entries(objects)} - {ann}
            return {who for who in subjects if brute_force.Search(objects, who).steps_to(request) is not None}

        return found

    secrets = only(ANN).may("get").on("", "secrets").within("west").indirectly()
    failing = {
        isolated_by("team", but=[ANN]): trespassers,
        only(ANN).may_become_admin(): reaching(brute_force.ADMIN),
        secrets: reaching(Request("get", "", "secrets", namespace="west")),
    }
    for expectation, find in failing.items():
        for verdict, objects in assert_agrees(
            rbac, [(expectation, lambda objects, _, find=find: bool(find(objects)))]
        ):
            assert set(verdict.subjects) <= find(objects)
            assert find is not trespassers or set(verdict.subjects) == find(objects)
            among = set(verdict.subjects)
            closed = Counter(
                {each: len(among - find(without(objects, *each), among)) for each in entries(objects)}
            )
            assert {(cut.binding.key, cut.subject): cut.closes for cut in verdict.cuts} == +closed
