"""Each mistake fails on the line that makes it, and says what to do."""

import textwrap
from functools import reduce

import pytest

import rbacgen
from rbacgen import RbacgenError, groups

FILE = "/project/policy/__init__.py"
PRELUDE = {
    **{name: getattr(rbacgen, name) for name in rbacgen.__all__},
    **vars(groups),
    "__name__": "policy",
    "reduce": reduce,
    "LONG": "x" * 200_000,
    "A": rbacgen.Gate("Audit", default=False),
    "PODS": rbacgen.allow("get").on(groups.CORE, "pods"),
}


def refusal(source):
    """The first problem that the source raises, which must lie on the line marked `# here`."""
    lines = textwrap.dedent(source).strip().splitlines()
    with pytest.raises(RbacgenError) as caught:
        exec(compile("\n".join(lines), FILE, "exec"), dict(PRELUDE))
    problem = caught.value.problems[0]
    line = next(number for number, text in enumerate(lines, 1) if text.endswith("# here"))
    assert (problem.place.file, problem.place.line) == (FILE, line)
    return problem


RULES = [
    ("allow()", "no verbs", 'allow("get")'),
    ('allow(["get", "list"])', "not a list", "Unpack it with *"),
    ("allow(READ)", "not a tuple", "*READ"),
    ('allow("get, list")', "one string where a list belongs", '"get", "list"'),
    ("allow(None)", "must be a string", "quotes"),
    ("allow(A)", "a condition stands", "when(Audit"),
    ('allow("get").on("pods")', "an API group and then", '.on(CORE, "pods")'),
    ('allow("get").on(APPS, EXTENSIONS, "replicasets")', "an API group stands", "APPS | EXTENSIONS"),
    ('allow("get").on(["apps", "batch"], "jobs")', "must not be a list", "|"),
    ('allow("get").on("apps,batch", "jobs")', "one string", 'Group("apps") | Group("batch")'),
    ('allow("get").on(when(A, "apps"), "jobs")', "cannot be conditional", "second rule"),
    ('allow("get").on(CORE, "pods,secrets")', "one string", '"pods", "secrets"'),
    ('allow("get").on_urls()', "no URLs", "/metrics"),
    ('PODS.on(CORE, "secrets")', "already has its .on", "another rule"),
    ('PODS.on_urls("/metrics")', "already has its .on", "of their own"),
    ("PODS.named()", "every name", "at least one name"),
    ("PODS.named(*[])", "every name", "at least one name"),
    ("PODS.named([])", "not a list", "Unpack"),
    ("PODS.named(1)", "must be a string", "quotes"),
    ('PODS.named("a").named("b")', "already has its .named", "one call"),
    ('PODS.named("\\ud800")', "surrogate", "U0001F600"),
    ("PODS.within()", "no namespace", "leave .within out"),
    ('PODS.within("a").within("b")', "already has its .within", "one call"),
    ('PODS.within("")', "not a valid namespace", "lower-case"),
    ('PODS.because(" ")', "reason is empty", "Say why"),
    ('PODS.when("Audit")', "not a condition", "not its name"),
    ("PODS.when(True)", "not a condition", "Gate object"),
    ("when(A)", "nothing for it to govern", "when(GATE"),
]
CONDITIONS = [
    ("if A: pass", "no truth value", ".when(CONDITION)"),
    ('A and since("1.30")', "no truth value", "&, |, ~"),
    ("not A", "no truth value", "&, |, ~"),
    ("A & True", "not a condition", "Combine"),
    ('"Audit" | A', "not a condition", "Combine"),
    ("since(1.30)", "not a string", "Quote it"),
    ('until("newest")', "not a Kubernetes release", "1.34"),
    ("PODS.when(reduce(lambda inner, _: ~(inner & A), range(200), A))", "levels deep", "Flatten"),
    ('Gate("B", default=True, description=["a"])', "takes a string", "quotes"),
    ('Gate("B")', "either a default or a history", "default=False"),
    ('Gate("B", False)', "other than stages", "default=False"),
    ('Gate("B", alpha("1.30"), default=True)', "either a default or a history", "default=False"),
    ('Gate("B", default="false")', "not True or False", "unquoted"),
    ('Gate("a b", default=True)', "cannot name a gate", "letters"),
    ('Gate("AllAlpha", default=True)', "cannot name a gate", "taken"),
    ('Gate("B", default=True, formerly="Old")', "takes a list", "formerly=['Old']"),
    ('Gate("B", default=True, requires=A)', "takes a list", "requires=["),
    ('Gate("B", beta("1.30"), alpha("1.31"))', "from beta to alpha", "never goes back"),
    ('Gate("B", alpha("1.31"), beta("1.30"))', "1.30 after 1.31", "oldest first"),
    ('Gate("B", ga("1.30", locked=True), ga("1.31"))', "loses its lock", "locked=True"),
    ('Gate("B", removed("1.30"))', "removed before it exists", "Begin"),
]
OBJECTS = [
    ('Controller("Backup", PODS)', "not a valid ServiceAccount name", "lower-case"),
    ('Controller("a", PODS, namespace="A")', "not a valid namespace", "lower-case"),
    ('Controller("a", PODS, role_name="a/b")', "not a valid name", "'/'"),
    ('Controller("a", [PODS])', "a list stands where a rule belongs", "Unpack"),
    ('Controller("a", "ops", PODS)', "a str stands where a rule belongs", "A rule reads"),
    ('Controller("a", PODS, image_pull_secrets="key")', "takes a list", "image_pull_secrets=['key']"),
    ('Controller("a", PODS, automount_token="false")', "not True or False", "unquoted"),
    ('Controller("a", PODS, labels={"a": True})', "must be a string", "quotes"),
    ('Controller("a", PODS, labels=["a"])', "takes a dict", "labels={"),
    ('Controller("a", allow("get").on_urls("/x").within(OWN))', "cannot hold URLs", "ClusterRole"),
    ('Controller("a", PODS).namespace = "b"', "cannot be changed", "new one"),
    ('ClusterRole("a", aggregate_to="view")', "takes a list", "aggregate_to=['view']"),
    ('ClusterRole("a", PODS, aggregates=[{"a": "b"}])', "cannot have rules", "Move the rules"),
    ('ClusterRole("a", allow("get").on(CORE, "pods").within("ops"))', "cannot move a rule", "Controller"),
    ('ClusterRole("a").bound_to("alice")', "not a subject", "User"),
    ('ClusterRoleBinding("a", "view", User("u"))', "not a role", "ClusterRoleRef('view')"),
    ('RoleBinding("a", RoleRef("r", namespace="x"), namespace="y")', "a Role in x", "one namespace"),
]
POLICIES = [
    ("Policy(PODS)", "cannot be listed", "in a controller"),
    ('Policy([ClusterRole("a")])', "cannot be listed", "Unpack"),
    ("Policy(A)", "cannot be listed", "gates=["),
    ('Policy(User("u").can("get"))', "cannot be listed", "expect=["),
    ('Policy(releases="1.34")', "the first release and the last", "releases=("),
    ('Policy(releases=("1.34", "1.30"))', "run backwards", "older one first"),
    ('Policy(gates=["Audit"])', "lists a str", "Gate objects"),
    ('Policy(base="builtin")', "takes a Policy", "bootstrap.policy"),
    ('Policy(labels={"a": "b:c"})', "not a valid value", "63"),
    ('Policy(ClusterRole("a").when(since("1.30")))', "depends on the release", "releases=("),
    (
        'Policy(gates=[Gate("B", default=False, requires=[Gate("C", alpha("1.30"))])])',
        "through C",
        "releases=(",
    ),
    ('Policy(expect=[User("u").can("get")])', "no .on", ".on(CORE"),
    ('Policy(expect=[User("u").can("get").on(CORE, "pods").within(OWN)])', "no namespace", "Name the"),
    ('Policy(ClusterRole("a", annotations={"a": LONG}), annotations={"b": LONG})', "bytes", "limit"),
    ('Profile("default")', "cannot name a profile", "taken"),
    ('Profile("1.33")', "cannot name a profile", "release"),
    ('Profile("edge", gates="Audit")', "has no value", "Audit=true"),
]


@pytest.mark.parametrize(("source", "message", "remedy"), [*RULES, *CONDITIONS, *OBJECTS, *POLICIES])
def test_a_mistake_names_its_line_and_its_remedy(source, message, remedy):
    problem = refusal(f"pass\n{source}  # here")
    assert message in problem.message
    assert remedy in problem.remedy


def test_a_rule_with_no_on_is_blamed_and_not_the_controller_that_holds_it():
    problem = refusal("""
        Controller(
            "backup",
            PODS,
            allow("list"),  # here
        )
    """)
    assert "no .on" in problem.message


def test_a_mistake_in_a_chain_is_on_the_line_of_its_call():
    refusal("""
        (
            allow("get")
            .on(CORE, "secrets")
            .named()  # here
        )
    """)


def test_two_objects_of_one_name_are_reported_with_both_places():
    problem = refusal("""
        one = ClusterRole("reader", PODS)
        two = ClusterRole("reader")  # here
        Policy(one, two)
    """)
    assert problem.object == "ClusterRole/reader"
    assert f"{FILE}:1" in problem.message
    assert "Rename one" in problem.remedy


def test_a_clash_under_one_combination_of_gates_names_that_combination():
    problem = refusal("""
        B = Gate("Backup", default=True)
        one = ClusterRole("reader").when(A)
        two = ClusterRole("reader").when(~B)  # here
        Policy(one, two)
    """)
    assert "--feature-gates Audit=true,Backup=false" in problem.message


def test_two_different_gates_cannot_share_a_name_in_any_case():
    problem = refusal("""
        one = Gate("Backup", default=True)
        two = Gate("backup", default=True)  # here
        Policy(gates=[one, two])
    """)
    assert f"two different gates are called backup; the other is at {FILE}:1" in problem.message


@pytest.mark.parametrize(
    ("gates", "message", "remedy"),
    [
        ("Snapshot=true", "unknown feature gate Snapshot", "Did you mean Snapshots?"),
        ("Retention=false", "locked to true", "before the lock"),
        ("Restore=true", "requires Snapshots", "Add Snapshots=true"),
    ],
)
def test_a_profile_with_a_bad_setting_fails_where_it_is_declared(gates, message, remedy):
    problem = refusal(f"""
        SNAPSHOTS = Gate("Snapshots", default=False)
        RESTORE = Gate("Restore", default=False, requires=[SNAPSHOTS])
        RETENTION = Gate("Retention", ga("1.30", locked=True))
        edge = Profile("edge", gates="{gates}")  # here
        Policy(gates=[RESTORE, RETENTION], releases=("1.30", "1.31"), profiles=[edge])
    """)
    assert message in problem.message
    assert remedy in problem.remedy


def test_a_gate_that_is_on_by_default_cannot_require_one_that_is_off():
    problem = refusal("""
        B = Gate("Backup", alpha("1.30"), beta("1.31", default=True), requires=[A])  # here
        Policy(gates=[B], releases=("1.30", "1.32"))
    """)
    assert "requires Audit, which is off in 1.31" in problem.message


def test_all_the_faults_of_one_declaration_are_reported_together_and_once():
    with pytest.raises(RbacgenError) as caught:
        rbacgen.Controller("a", PRELUDE["PODS"], role_name="a/b", labels={"a b": "c"})
    assert sorted(problem.message for problem in caught.value.problems) == [
        "'a b' is not a valid label key",
        "'a/b' is not a valid name",
    ]
