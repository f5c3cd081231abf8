from itertools import combinations

import pytest

from rbacgen.errors import RbacgenError
from rbacgen.model import value_tests
from rbacgen.model.condition_text import named_test, parse_condition
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.space import SettingSpace

NAMES = [
    *("a", 'a == "x"', 'a == "X"', 'a == ""', 'a == "2"', "a == 2", "a == 0", "a == false", "a == true"),
    *("a > 1", "a > 2", "a > -1", '"x" in a', '"b" in a', "len(a) > 1", "len(a) == 2", "a.b", 'a.b == "x"'),
    *(
        'kind(a) == "string"',
        'kind(a) == "invalid"',
        'kind(a) == "map"',
        'kind(a.b) == "invalid"',
        "a.b > -1",
    ),
]
ODD = [
    *('labels["a/b"] == "c & d"', 'Values["x y"]', "items.0.on", 'items[*].mode == "é"', "other(items)"),
    *('api("route.openshift.io/v1")', "since(1.30)", "upgrade()", 'unknown("hasPrefix \\"(\\" .Values.a")'),
]
SAMPLES = [None, True, False, 0, 1, 2, 3, -1, "", "x", "X", "2", "xy", [], ["x"], ["x", "b"], {}]


def gate(name, default=False):
    return Gate.foreign(name, Stage("", None, default))


def parsed(text, space=None):
    return parse_condition(text, {each.name: each for each in space.gates} if space else {}, other=gate)


@pytest.mark.parametrize("name", [*NAMES, *ODD])
def test_a_printed_test_reads_back(name):
    for condition in (gate(name), ~gate(name), gate("on") & ~(gate(name) | gate("off"))):
        assert parsed(str(condition)) == condition


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("a>=2", "a > 1"), ("a < 2", "a <= 1"), ("a=='x'", 'a == "x"'), ("until(1.30)", "~since(1.30)")],
)
def test_one_test_has_one_name(typed, meant):
    assert str(parsed(typed)) == meant


def test_a_string_is_not_ordered():
    with pytest.raises(RbacgenError, match="takes a whole number"):
        parsed('a > "x"')


def test_no_relation_rules_out_real_values():
    found = 0
    for one, other in combinations(map(named_test, NAMES), 2):
        known = value_tests.Relatives()
        known.add(other, None)
        for outcome, _, its in known.impossible(one):
            found += 1
            for value in (*SAMPLES, *({"b": each} for each in SAMPLES)):
                assert (one.passes({"a": value}), other.passes({"a": value})) != (outcome, its), (one, other)
    assert found > 100


def test_a_string_equals_one_constant_across_sources_and_texts():
    one, other = SettingSpace([gate('mode == "a"', True)]), SettingSpace([gate('mode == "b"')])
    space = one.joined(other)
    assert not space.possible(parsed('mode == "a" & mode == "b"', space))
    assert not space.possible(parsed('mode == "c" & mode == "b"', space))
    assert space.smallest(gate('mode == "b"')).gates == {'mode == "a"': False, 'mode == "b"': True}
    assert str(space.simplified(parsed('mode != "a" & mode == "b"', space))) == 'mode == "b"'


def test_two_sources_may_differ_in_the_default():
    space = SettingSpace([gate('mode == "a"', True), gate('mode == "b"', True)])
    assert space.smallest(parsed('mode == "a" & mode == "b"', space)).gates == {}
