import pytest

from rbacgen import RbacgenError
from rbacgen.catalogue import Resource
from rbacgen.model.release import Release
from scripts.record_catalogue import removals

WIDGETS = Resource("example.com", "widgets", frozenset(), namespaced=True)


def test_a_removal_is_dated_by_the_first_release_without_the_resource():
    recorded = {Release(1, 30): [WIDGETS], Release(1, 31): [], Release(1, 32): []}
    assert list(removals(recorded)) == [("example.com", "widgets", "1.31")]


def test_a_removal_is_not_guessed_across_a_gap_in_the_recordings():
    with pytest.raises(RbacgenError, match=r"1\.31 cannot be recorded"):
        list(removals({Release(1, 30): [WIDGETS], Release(1, 32): []}))
