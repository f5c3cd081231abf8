import pytest

from rbacgen import ClusterRole, Controller, Gate, Policy, RbacgenError, allow, alpha, waive

PODS = allow("get").on("", "pods")
ROLE = ClusterRole("a", PODS)


def test_a_base_of_none_is_an_error_where_it_leaves_nothing_and_a_warning_elsewhere():
    with pytest.raises(RbacgenError, match="base= is None"):
        Policy(base=None)
    assert [(each.code, each.severity) for each in Policy(ROLE, base=None).diagnostics] == [
        ("base-none", "warning")
    ]
    assert Policy(ROLE).diagnostics == ()


def test_a_waiver_can_stand_apart_from_its_declarations():
    other = ClusterRole("b", PODS)
    waived, plain = Policy(ROLE, other, waivers=[waive("wildcard", "we mean it", ROLE)]).objects
    assert [(w.check, w.reason, w.file) for w in waived.origin.waivers] == [
        ("wildcard", "we mean it", __file__)
    ]
    assert plain.origin.waivers == ()
    with pytest.raises(RbacgenError, match="does not declare ClusterRole/b"):
        Policy(ROLE, waivers=[waive("wildcard", "we mean it", other)])


def test_a_binding_with_no_subjects_can_say_so():
    assert ROLE.bound_to_nobody().objects == ROLE.bound_to().objects


def test_a_controllers_bad_name_is_reported_once():
    with pytest.raises(RbacgenError) as caught:
        Controller("a", PODS, PODS.within("b"), role_name="x/y")
    assert len(caught.value.problems) == 1


def test_a_requirement_can_begin_in_a_release():
    needed = Gate("Needed", default=False)
    gate = Gate("Needing", alpha("1.30"), requires_since={"1.32": [needed]})
    policy = Policy(ROLE.when(gate), releases=("1.30", "1.33"))
    assert len(policy.resolve("1.31", {gate: True})) == 1
    with pytest.raises(RbacgenError, match="requires Needed"):
        policy.resolve("1.32", {gate: True})
    assert policy.span.in_release(policy.releases[-1]).smallest(gate).gates == {
        "Needed": True,
        "Needing": True,
    }


@pytest.mark.parametrize(
    "tie",
    [
        {"value": "rbac.create"},
        {"value": "cert-manager.enabled"},
        {"template": 'has "a)}}" (.Values.gates | default list)'},
    ],
)
def test_a_gate_can_be_tied_to_a_chart(tie):
    gate = Gate("A", default=True, **tie)
    assert gate.value + gate.template == "".join(tie.values())


@pytest.mark.parametrize(
    "tie",
    [
        *(
            {"value": text}
            for text in (".Values.a", "Values.a", "a..b", "a b", "a.", "a[0]", "{{ a }}", True)
        ),
        *({"template": text} for text in ("{{ .Values.a }}", "if .Values.a", "(a", ")a(", 'eq "a', " ")),
        {"value": "a", "template": ".Values.a"},
    ],
)
def test_a_bad_tie_to_a_chart_is_refused_at_its_line(tie):
    with pytest.raises(RbacgenError) as caught:
        Gate("A", default=True, **tie)
    assert caught.value.problems[0].place.file == __file__


def test_each_rule_of_a_long_module_has_its_own_line():
    source = (
        "rules = [\n" + 'allow("get"),\n' * 900 + ']\nfor _ in "ab":\n rules += [allow("a"),\n allow("b")]'
    )
    names = {"allow": allow}
    exec(compile(source, "long.py", "exec"), names)
    assert [each.rule.origin.line for each in names["rules"]] == [*range(2, 902), 904, 905, 904, 905]
