"""The real kustomize and kubectl take our folders, and a real server agrees with our namespaced installs."""

import subprocess

import pytest
import yaml

from policy import policy as bootstrap
from rbacgen import Policy
from rbacgen.model.manifest import to_manifest
from rbacgen.outputs.render.kustomize import write_kustomize
from scripts.binaries import binary
from tests.ship.policies import ENTANGLED, OPERATOR, TEXTS, by_key, holding

pytestmark = pytest.mark.conformance


def built(folder):
    done = subprocess.run(
        [binary("kustomize"), "build", folder],
        capture_output=True,
        encoding="utf-8",
        env={"HOME": str(folder)},
    )
    assert (done.returncode, done.stderr) == (0, "")
    return by_key(yaml.load_all(done.stdout, yaml.CSafeLoader))


@pytest.mark.parametrize("profile", ["default", "all-gates"])
@pytest.mark.parametrize("release", bootstrap.releases, ids=str)
def test_kustomize_build_equals_render(run, tmp_path, release, profile):
    source = f"builtin@{release},{profile}"
    assert run("render", source, "--format=kustomize", "-o", tmp_path).exit_code == 0
    assert built(tmp_path) == by_key(run("render", source, "--format=json").json["items"])


@pytest.mark.parametrize("source", [ENTANGLED, Policy()])
def test_references_and_emptiness_come_through(tmp_path, source):
    write_kustomize(tmp_path, source.resolve())
    assert built(tmp_path) == by_key(map(to_manifest, source.resolve()))


def test_awkward_text_reaches_the_server_through_apply_k(server, tmp_path):
    rbac = holding(TEXTS).resolve()
    write_kustomize(tmp_path, rbac)
    server.kubectl("create", "namespace", "123")
    server.kubectl("apply", "--server-side", "--validate=strict", "-k", tmp_path)
    live = by_key(server.rbac_objects())
    for item in (*rbac.roles, *rbac.bindings):
        wanted, stored = to_manifest(item), live[item.key]
        assert stored["metadata"].get("annotations") == wanted["metadata"].get("annotations")
        assert stored["metadata"].get("labels") == wanted["metadata"].get("labels")
        assert (stored.get("rules") or [], stored.get("subjects")) == (
            wanted.get("rules", []),
            wanted.get("subjects"),
        )


def test_a_namespaced_install_works_in_its_namespaces_and_no_other(server, run, tmp_path):
    flags = ["--namespace=a", "--namespaced=a,b", "--format=kustomize", "-o", tmp_path]
    assert run("render", f"py:{OPERATOR / 'policy'}", *flags).exit_code == 0
    for namespace in "abc":
        server.kubectl("create", "namespace", namespace)
    server.kubectl("apply", "--validate=strict", "-k", tmp_path)

    def status(path):
        return server.request("GET", path, as_user="system:serviceaccount:a:backup-operator")[0]

    assert [status(f"/api/v1/namespaces/{each}/persistentvolumeclaims") for each in "abc"] == [200, 200, 403]
    assert [status(f"/api/v1/namespaces/{each}/secrets/bucket") for each in "abc"] == [404, 403, 403]
    assert (status("/api/v1/persistentvolumeclaims"), status("/api/v1/persistentvolumes")) == (403, 200)
