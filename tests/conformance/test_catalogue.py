"""The bundled catalogue against what real servers say."""

import pytest

from rbacgen.catalogue import BUNDLED_RELEASES, bundled, discovered, kubernetes_gates
from rbacgen.catalogue.recordings import recorded_resources
from scripts.record_catalogue import record_gates, record_resources, resource_lists

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize("release", BUNDLED_RELEASES, ids=str)
def test_the_bundled_resources_equal_live_discovery(release):
    assert record_resources(release) == recorded_resources(release)


@pytest.mark.parametrize("release", [BUNDLED_RELEASES[0], BUNDLED_RELEASES[-1]], ids=str)
def test_the_bundled_gates_equal_those_of_the_real_programs(release):
    assert {name: tuple(gate) for name, *gate in record_gates(release)} == kubernetes_gates(release)


def test_the_catalogue_knows_all_that_kubectl_lists(server):
    live = discovered(server.release, resource_lists(server))
    names = server.kubectl("api-resources", "--output=name").stdout.split()
    assert "deployments.apps" in names
    for name in names:
        plural, _, group = name.partition(".")
        assert live.get(group, plural).served
        assert live.get(group, plural) == bundled(server.release).get(group, plural)
