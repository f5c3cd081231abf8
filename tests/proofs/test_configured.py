"""`[[expect]]`, `[[step]]` and the conditions in them."""

import random
from dataclasses import replace

import pytest

from rbacgen import Controller, Gate, Policy, RbacgenError, allow
from rbacgen.analyses.proofs import Prover, configured_expectations
from rbacgen.config import load_config
from rbacgen.model.condition_text import parse_condition
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from tests.support.conditional import DATED_SPACE, random_condition
from tests.support.manifests import binding, granted, namespace, role

OBJECTS = [
    namespace("ops"),
    *granted("get,list core:secrets", "get /metrics", to="ServiceAccount/ops/backup", namespace="ops"),
    binding("admins", "cluster-admin", "Group/admins", "ServiceAccount/gitops/argo"),
    binding("devs", "edit", "Group/devs", namespace="ops"),
    role("wide", "* core:secrets", "get /metrics"),
]
BACKUP = 'subject = "ServiceAccount/ops/backup"\n'
ADMINS = 'only = ["Group/admins", "ServiceAccount/gitops/*"]\n'


@pytest.mark.parametrize(
    ("table", "holds"),
    [
        (BACKUP + 'can = ["get secrets", "list secret"]\nwithin = "ops"', True),
        (BACKUP + 'can = ["get secrets", "watch secrets"]\nwithin = ["ops"]', False),
        (BACKUP + 'cannot = ["get secrets", "list secrets"]\noutside = ["ops"]', True),
        (BACKUP + 'cannot = ["get pods", "get secrets db"]', False),
        (BACKUP + 'cannot = "get /metrics"', True),
        (BACKUP + 'cannot = "get sercets"', False),
        (BACKUP + 'cannot = "get sercets"\nas_written = true', True),
        ('subject = "system:serviceaccount:ops:backup"\ncannot = "get secrets"', False),
        ('subject = "ServiceAccount/ops/*"\ncannot = "get secrets"', False),
        ('subject = "ServiceAccount/ops/*"\ncannot = "create pods"\nindirectly = true', True),
        ('subject = "ServiceAccount/osp/*"\ncan = "get secrets"', False),
        ('subject = "Group/devs"\ncannot = "* *"\nwithin = "prod"\nindirectly = true', True),
        ('subject = "Group/devs"\ncannot = "create *"\nwithin = "ops"', False),
        ('subject = "Group/devs"\ncan = "update deployments/scale web"\nwithin = "ops"', True),
        ('subject = "ClusterRole/view"\ncannot = "get secrets"', True),
        ('subject = "ClusterRole/wide"\ncovers = "ClusterRole/r"', True),
        ('subject = "ClusterRole/r"\ncovers = "ClusterRole/wide"', False),
        (ADMINS + 'may = "get secrets"\nwithin = "prod"\nindirectly = true', True),
        (ADMINS + 'may = "get secrets"', False),
        (ADMINS + "may_become_admin = true", True),
        (ADMINS + "may_hold_wildcards = true", True),
        ('only = "Group/admins"\nmay_become_admin = true', False),
        ('isolated = { ops = ["Group/devs", "ServiceAccount/ops/*"], prod = [] }', True),
        ('isolated = { ops = [], prod = "Group/devs" }', False),
    ],
)
def test_each_form(proved, table, holds):
    (found,) = proved(f"[[expect]]\n{table}", *OBJECTS)
    assert found.holds is holds, found.failure


@pytest.mark.parametrize(
    ("table", "line", "words"),
    [
        (BACKUP + 'canot = "get secrets"', 3, "Did you mean cannot?"),
        (BACKUP + 'cannot = "get secrets"\nwhen = "~Vault"', 4, "unknown gate Vault"),
        (BACKUP + 'cannot = "get secrets"\nwhen = ""', 4, "where a gate belongs"),
        (BACKUP + 'cannot = "secrets"', 3, "VERB RESOURCE"),
        (BACKUP + 'cannot = "get,list secrets"', 3, "one verb"),
        (BACKUP + "cannot = []", 3, "cannot"),
        (BACKUP + 'cannot = "get pods"\nwithin = "Ops"', 4, "Ops"),
        (BACKUP + 'cannot = "get pods"\nwithin = ""', 4, "namespace"),
        (BACKUP + 'cannot = "get pods"\nwithin = "a"\noutside = "b"', 1, "exclude each other"),
        (BACKUP + 'may = "get pods"', 3, "may needs only"),
        (BACKUP, 1, "expects nothing"),
        ('subject = "backup"\ncannot = "get pods"', 2, "not a subject"),
        ('subject = "ServiceAccount/backup"\ncannot = "get pods"', 2, "not a subject"),
        ('only = ["ClusterRole/edit"]\nmay = "get pods"', 2, "is a role"),
        (ADMINS + 'may_become_admin = true\nwithin = "a"', 4, "within does not go with"),
        (ADMINS + "may_become_admin = false", 3, "may_become_admin"),
        ('subject = "Group/devs"\ncovers = "ClusterRole/edit"', 2, "not a role"),
    ],
)
def test_a_mistake_is_located(proved, table, line, words):
    with pytest.raises(RbacgenError) as raised:
        proved(f"[[expect]]\n{table}", *OBJECTS)
    assert f"rbacgen.toml:{line}: " in str(raised.value)
    assert words in str(raised.value)


def test_a_step_of_the_configuration(proved):
    tables = f"""
        [[step]]
        name = "application"
        can = "create applications.argo.example.com"
        acts_as = "ServiceAccount/gitops/argo"
        [[expect]]
        {ADMINS}
        may_become_admin = true
    """
    (found,) = proved(
        tables, *OBJECTS, *granted("create argo.example.com:applications", name="apps", namespace="x")
    )
    assert [hop.step.name for hop in found.chains[0].hops] == ["application"]


VAULT = Gate("vault.enabled", default=False)
APP = Controller("app", allow("get").on("", "secrets").when(VAULT), namespace="ops")


def chart_view(**space):
    """As a chart gives it: conditions, and no policy."""
    policy = Policy(APP)
    gated = policy.conditional.with_space(replace(policy.span, **space))
    return View([Source("chart", gated, setting=policy.setting())])


def test_a_sampled_source_says_so_and_words_its_own_settings(project):
    table = '[[expect]]\nsubject = "ServiceAccount/ops/app"\ncannot = "get secrets"\n'
    project.write({"rbacgen.toml": f'{table}when = "~vault.enabled"\n{table}'})
    view = chart_view(exhaustive=False, gate_flags=lambda values: f"--set {','.join(values)}")
    held, broken = map(Prover.of(view).prove, configured_expectations(load_config(), view))
    assert (held.holds, held.as_json()["exhaustive"]) == (True, False)
    assert broken.failure.startswith("It fails with --set vault.enabled:")


def test_a_gate_of_another_source_is_matched_or_stands_at_its_default():
    secrets, prover = APP.cannot("get").on("", "secrets"), Prover.of(chart_view())
    assert prover.prove(secrets.when(~Gate("Vault", default=True, value="vault.enabled"))).holds
    assert not prover.prove(secrets.when(Gate("Other", default=True))).holds
    skipped = prover.prove(secrets.when(Gate("Other", default=False)))
    assert (skipped.holds, skipped.applies, skipped.diagnostics[0].severity) == (True, False, "warning")


GATES = {gate.name: gate for gate in DATED_SPACE.gates}


def test_a_condition_reads_back_as_it_is_printed():
    rng = random.Random(0)
    for _ in range(100):
        condition = ~random_condition(rng, DATED_SPACE, 0) | random_condition(rng, DATED_SPACE, 0)
        assert str(parse_condition(str(condition), GATES)) == str(condition)
    assert str(parse_condition("A | ~B & Dated", GATES)) == "A | (~B & Dated)"


def test_any_text_is_a_condition_or_our_own_error():
    rng, outcomes = random.Random(0), set()
    words = [
        *GATES,
        *"~&|() \n\0é!=.\"'",
        "&&",
        "not",
        "since(",
        "until(1.33)",
        "since(x)",
        "since(1.²)",
        "9",
    ]
    texts = ("".join(rng.choices(words, k=rng.randint(0, 7))) for _ in range(3000))
    for text in (
        *texts,
        "(" * 10_000,
        "~" * 10_000 + "A",
        " & ".join(["A"] * 10_000),
        f"since(1.{'9' * 5000})",
    ):
        try:
            outcomes.add(bool(str(parse_condition(text, GATES))))
        except RbacgenError:
            outcomes.add(False)
    assert outcomes == {True, False}
