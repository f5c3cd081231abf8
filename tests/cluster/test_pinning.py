"""A cluster as the source of fixtures. tests/fixtures/test_every_source.py has the other kinds."""

import random

from tests.support import installs
from tests.support.manifests import as_file

AWS_AUTH = "/api/v1/namespaces/kube-system/configmaps/aws-auth"
# A cluster's Secrets are never asked for, and it already holds what its deployers made.
UNASKED = ("Secret", "HelmChart")
EDITS = [each for each in installs.CHOICES if each not in ("token", "unread")]


def test_access_is_pinned_and_nothing_else(run, project, cluster):
    cluster.documents |= {"/api/v1": {"groupVersion": "v1", "resources": []}, "/apis": {"groups": []}}
    rng = random.Random("cluster")
    chosen = installs.drawn(rng)

    def exit_codes(chosen, version="1.2.3", *more):
        cluster.objects = installs.objects(chosen, version)
        cluster.documents[AWS_AUTH] = next(each for each in cluster.objects if each["kind"] == "ConfigMap")
        flags = ("--kubeconfig", cluster.kubeconfig())
        compared = run("diff", "old.json", "cluster", "--no-builtin", "--fail-on=any", *flags)
        return run("check", *more, *flags).exit_code, compared.exit_code

    old = [each for each in installs.objects(chosen, "1.2.3") if each["kind"] not in UNASKED]
    project.write({"rbacgen.toml": 'source = "cluster"', "old.json": as_file(old)})
    assert exit_codes(chosen, "1.2.3", "--update") == exit_codes(chosen, "1.3.0") == (0, 0)
    for name in rng.sample(EDITS, 3):
        assert exit_codes(installs.edited(chosen, name, rng)) == (1, 1), name
