import gzip
import json

import pytest

from rbacgen.bootstrap import policy
from rbacgen.catalogue import BUNDLED_RELEASES, kubernetes_gates
from tests.bootstrap.comparison import comparable, manifests

each_release = pytest.mark.parametrize("release", policy.releases, ids=str)


def test_the_policy_spans_the_bundled_releases():
    assert policy.releases == BUNDLED_RELEASES


@each_release
def test_every_recorded_setting_gives_what_the_server_created(reference, release):
    paths = sorted((reference / "kubernetes" / "bootstrap" / str(release)).glob("*.json.gz"))
    assert len(paths) >= 12
    exact = release == policy.releases[-1]
    for path in paths:
        recording = json.loads(gzip.decompress(path.read_bytes()))
        ours = manifests(policy.resolve(release, recording["featureGates"]))
        assert comparable(ours, exact=exact) == comparable(recording["items"], exact=exact), path.name


@each_release
def test_each_gate_has_the_stage_default_and_lock_of_the_real_one(release):
    real = kubernetes_gates(release)
    for gate in policy.gates:
        stage = gate.stage(release)
        assert (stage and (stage.name, stage.default, stage.locked)) == real.get(gate.name), gate.name


@each_release
def test_the_all_gates_profile_equals_all_alpha_and_all_beta(release):
    assert policy.resolve(release, profile="all-gates") == policy.resolve(
        release, "AllAlpha=true,AllBeta=true"
    )


@each_release
def test_a_flag_with_every_gate_of_a_cluster_can_be_pasted(release):
    whole_flag = {name: gate.default for name, gate in kubernetes_gates(release).items()}
    assert policy.resolve(release, whole_flag) == policy.resolve(release)
