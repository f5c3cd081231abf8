"""Gate histories, profiles and the rules of `--feature-gates`."""

import pytest

from rbacgen import ClusterRole, Gate, Policy, Profile, RbacgenError, alpha, beta, deprecated, ga, removed
from rbacgen.bootstrap import policy as builtin

EARLY = Gate("Early", alpha("1.30"))
TRIED = Gate("Tried", beta("1.30", default=True))
PLAIN = Gate("Plain", default=False)
STABLE = Gate("Stable", ga("1.30"))
LOCKED = Gate("Locked", beta("1.30", default=True), ga("1.31", locked=True))
FADING = Gate("Fading", deprecated("1.30", default=False))
POLICY = Policy(
    gates=[EARLY, TRIED, PLAIN, STABLE, LOCKED, FADING],
    releases=("1.29", "1.31"),
    profiles=[Profile("edge", release="1.30", gates={EARLY: True, LOCKED: False})],
)
DEFAULTS = {"Tried", "Stable", "Locked"}


def releases_with(condition):
    policy = Policy(ClusterRole("r").when(condition), releases=("1.20", "1.25"))
    return [release.minor for release in policy.releases if policy.resolve(release)]


@pytest.mark.parametrize(
    ("flag", "enabled"),
    [
        ("", DEFAULTS),
        (" Early = true ,, Tried=false,", {"Early", "Stable", "Locked"}),
        ("Early=true,Early=false", DEFAULTS),
        ("kube:Early=true,kube:Plain=true", DEFAULTS | {"Early", "Plain"}),
        ("Locked=true", DEFAULTS),
        ("AllAlpha=true", DEFAULTS | {"Early"}),
        ("AllAlpha=true,Early=false", DEFAULTS),
        ("Early=false,AllAlpha=true", DEFAULTS),
        ("AllBeta=false", {"Stable", "Locked"}),
        ("AllAlpha=true,AllAlpha=false", DEFAULTS),
        *((f"Early={word}", DEFAULTS | {"Early"}) for word in ("1", "t", "T", "true", "True", "TRUE")),
        *((f"Tried={word}", DEFAULTS - {"Tried"}) for word in ("0", "f", "F", "false", "False", "FALSE")),
    ],
)
def test_the_flag_reads_as_it_does_in_kubernetes(flag, enabled):
    assert POLICY.setting(gates=flag).enabled == enabled


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("Early", "Write Early=true or Early=false"),
        ("Early=yes", "'yes' is no value"),
        ("Early=tRUE", "'tRUE' is no value"),
        ("Early=", "'' is no value"),
        ("early=true", "Did you mean Early?"),
        ("Zzz=true", "`rbacgen gates` lists"),
        ("Locked=false", "locked to true in 1.31"),
        ("kube:Early=true,Plain=true", "on all or on none"),
    ],
)
def test_a_bad_flag_is_refused(flag, said):
    with pytest.raises(RbacgenError) as caught:
        POLICY.setting(gates=flag)
    assert said in str(caught.value)


@pytest.mark.parametrize("value", ["true", "false"])
def test_a_gate_cannot_be_set_either_way_before_it_exists(value):
    with pytest.raises(RbacgenError, match=r"does not exist in 1\.29\n.*arrives in 1\.30"):
        POLICY.setting("1.29", f"Early={value}")


def test_all_alpha_does_not_reach_a_gate_that_does_not_exist_yet():
    assert POLICY.setting("1.29", "AllAlpha=true").enabled == set()


@pytest.mark.parametrize(
    ("name", "state"), [("Stable", "GA"), ("Locked", "locked"), ("Fading", "deprecated")]
)
def test_setting_a_gate_that_is_on_its_way_out_warns(name, state):
    (warning,) = POLICY.setting(gates={name: True}).warnings
    assert f"{name} is {state} in 1.31" in warning


def test_all_gates_turns_on_every_settable_gate_without_warnings():
    setting = POLICY.setting(profile="all-gates")
    assert setting.enabled == {gate.name for gate in POLICY.gates}
    assert setting.warnings == ()


def test_what_is_given_overrides_a_profile():
    assert POLICY.setting(profile="edge").enabled == {"Early", "Tried", "Stable"}
    assert str(POLICY.setting(profile="edge").release) == "1.30"
    assert POLICY.setting(gates="AllAlpha=false,Locked=true", profile="edge").enabled == DEFAULTS
    assert "Plain" not in POLICY.setting(gates="Plain=false", profile="all-gates").enabled


def test_an_unknown_profile_or_release_is_refused():
    with pytest.raises(RbacgenError, match="Did you mean edge"):
        POLICY.setting(profile="egde")
    with pytest.raises(RbacgenError, match=r"is for 1\.29 to 1\.31, not for 1\.32"):
        POLICY.setting("1.32")


def test_a_default_can_be_turned_off_again():
    tracking = Gate(
        "Tracking", alpha("1.22"), beta("1.23", default=True), beta("1.24"), beta("1.25", default=True)
    )
    assert releases_with(tracking) == [23, 25]
    assert releases_with(~tracking) == [20, 21, 22, 24]


def test_a_removed_gate_counts_as_on_only_if_it_reached_ga():
    assert releases_with(Gate("Kept", alpha("1.21"), ga("1.22", locked=True), removed("1.24"))) == [
        22,
        23,
        24,
        25,
    ]
    assert releases_with(Gate("Dropped", beta("1.21", default=True), removed("1.23"))) == [21, 22]


def test_a_removed_gate_cannot_be_set():
    policy = Policy(gates=[Gate("Kept", ga("1.30"), removed("1.31"))], releases=("1.30", "1.31"))
    with pytest.raises(RbacgenError, match=r"removed in 1\.31"):
        policy.setting(gates="Kept=true")


def test_a_former_name_works_with_a_warning():
    gate = Gate("StorageProtection", default=False, formerly=["PVCProtection"])
    policy = Policy(ClusterRole("r").when(gate))
    assert (
        policy.resolve(gates="PVCProtection=true") == policy.resolve(gates={gate: True}) != policy.resolve()
    )
    assert policy.setting(gates="PVCProtection=true").warnings == (
        "the gate PVCProtection is now called StorageProtection",
    )
    assert policy.setting(gates="StorageProtection=true").warnings == ()
    assert not policy.resolve(gates="StorageProtection=true,PVCProtection=false")
    assert not policy.resolve(gates="PVCProtection=false", profile="all-gates")


@pytest.mark.parametrize("flag", ["Needy=true", "AllAlpha=true"])
def test_a_requirement_is_checked_and_never_switched_on(flag):
    policy = Policy(gates=[Gate("Needy", alpha("1.30"), requires=[PLAIN])], releases=("1.30", "1.30"))
    with pytest.raises(RbacgenError, match="requires Plain, which is off"):
        policy.setting(gates=flag)
    assert policy.setting(gates=f"{flag},Plain=true").enabled == {"Needy", "Plain"}


def test_all_gates_leaves_off_a_gate_whose_requirement_does_not_exist_yet():
    policy = Policy(gates=[Gate("Needy", default=False, requires=[EARLY])], releases=("1.29", "1.30"))
    assert policy.setting("1.29", profile="all-gates").enabled == set()
    assert policy.setting("1.30", profile="all-gates").enabled == {"Needy", "Early"}


def test_builtin_checks_the_real_gates_that_do_not_bear_on_rbac():
    assert builtin.resolve(gates="InPlacePodVerticalScaling=false") == builtin.resolve()
    with pytest.raises(RbacgenError, match="Did you mean InPlacePodVerticalScaling"):
        builtin.setting(gates="InPlacePodVerticalScalin=false")
    with pytest.raises(RbacgenError, match="locked to true"):
        builtin.setting(gates="SidecarContainers=false")
