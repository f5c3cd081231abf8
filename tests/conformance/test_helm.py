"""The real Helm, given our chart, prints what `rbacgen render` does."""

import itertools
import json
import random
import subprocess
from functools import partial

import pytest
import yaml

from policy import policy as bootstrap
from rbacgen import Controller, Gate, Namespace, Policy, RbacgenError, allow, extend, remove, revoke
from rbacgen.model.manifest import to_manifest
from rbacgen.model.settings import all_on
from rbacgen.outputs.render.helm import Values, chart_files
from rbacgen.outputs.transform.relocate import Placement, Relocation
from rbacgen.support.disk import write_files
from scripts.binaries import binary
from tests.ship.policies import AWKWARD, ENTANGLED, LIFECYCLE, by_key

pytestmark = pytest.mark.conformance


class Helm:
    """Runs with an empty kubeconfig and a home of its own, unless it is given a test server's."""

    def __init__(self, home):
        self.home = home
        self.chart = home / "chart"
        self.kubeconfig = home / "kubeconfig"
        self.kubeconfig.touch(mode=0o600)

    def load(self, source, **options):
        write_files(self.chart, chart_files(source, **options))

    def run(self, *args):
        command = [binary("helm"), f"--kubeconfig={self.kubeconfig}", *args]
        environment = {"HOME": str(self.home), "KUBECONFIG": str(self.kubeconfig)}
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)

    def attempt(self, *args, release=None, **values):
        (self.home / "values.json").write_text(json.dumps(values))
        version = [f"--kube-version={release}"] if release else []
        return self.run("template", self.chart, f"--values={self.home / 'values.json'}", *version, *args)

    def objects(self, *args, **values):
        done = self.attempt(*args, **values)
        assert done.returncode == 0, done.stderr
        return printed(done)

    def refusal(self, *args, **values):
        done = self.attempt(*args, **values)
        assert done.returncode, done.stdout
        return done.stderr


@pytest.fixture
def helm(tmp_path):
    return Helm(tmp_path)


def printed(done):
    return by_key(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))


def rendered(rbac):
    return by_key(map(to_manifest, rbac.to_apply))


def agrees(done, make_rbac):
    """Whether both accept the input. It is a failure if only one does, or if their objects differ."""
    try:
        expected = rendered(make_rbac())
    except RbacgenError:
        assert done.returncode, "Helm accepts what Python refuses"
        assert "execution error" in done.stderr or "schema" in done.stderr, done.stderr
        return False
    assert done.returncode == 0, done.stderr
    assert printed(done) == expected
    return True


@pytest.mark.parametrize("release", bootstrap.releases, ids=str)
def test_the_bootstrap_chart_equals_render(helm, release):
    helm.load(bootstrap, values=Values(release=bootstrap.releases[-1]))
    everything = all_on(bootstrap.gates, bootstrap.release_for(release))
    draw = random.Random(str(release))
    combinations = [{name: draw.random() < 0.5 for name in everything} for _ in range(8)]
    switches = [{"AllAlpha": True, "AllBeta": True}, {"AllBeta": False}, {"APIServerTracing": True}]
    for gates in ({}, everything, *switches, *combinations):
        done = helm.attempt(release=release, featureGates=gates, kubeVersionOverride="")
        is_accepted = agrees(done, partial(bootstrap.resolve, release, gates))
        assert is_accepted or gates, gates


@pytest.mark.parametrize("source", [bootstrap, LIFECYCLE, ENTANGLED, AWKWARD, Policy()])
def test_charts_pass_strict_lint_and_default_to_what_render_prints(helm, source):
    helm.load(source)
    done = helm.run("lint", "--strict", helm.chart)
    assert done.returncode == 0, done.stdout
    assert helm.objects() == rendered(source.resolve())


@pytest.mark.parametrize("release", LIFECYCLE.releases, ids=str)
def test_gates_are_accepted_and_refused_as_in_python(helm, release):
    helm.load(LIFECYCLE)
    names = [*(gate.name for gate in LIFECYCLE.gates), "OldName", "AllAlpha", "AllBeta"]
    draw = random.Random(str(release))
    settings = [{name: value} for name in names for value in (True, False)]
    for _ in range(12):
        chosen = draw.sample([name for name in names if name != "Renamed"], 3)
        settings.append({name: draw.random() < 0.6 for name in chosen})
    verdicts = {
        agrees(
            helm.attempt(release=release, featureGates=gates),
            lambda gates=gates: LIFECYCLE.resolve(release, gates),
        )
        for gates in settings
    }
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("gates", "with_schema", "without"),
    [
        ({"Plian": True}, "Plian", "unknown feature gate Plian"),
        ({"Plain": "false"}, "Plain", "is no value for the gate Plain"),
        ({"Renamed": True, "OldName": False}, "both on and off", "both on and off"),
        ("Plain=true", "featureGates", "must map the names of gates"),
    ],
)
def test_mistyped_gates_are_refused_even_without_the_schema(helm, gates, with_schema, without):
    helm.load(LIFECYCLE)
    assert with_schema in helm.refusal(featureGates=gates)
    assert without in helm.refusal("--skip-schema-validation", featureGates=gates)


def test_releases_as_clusters_report_them(helm):
    helm.load(LIFECYCLE)
    expected = rendered(LIFECYCLE.resolve("1.31"))
    assert expected != rendered(LIFECYCLE.resolve())
    for version in ("1.31", "v1.31.2-eks-123", "v1.31.5+k3s1", "v1.31.0-gke.1200"):
        assert helm.objects(release=version) == expected
        assert helm.objects(kubeVersionOverride=version) == expected
    assert helm.objects(release="1.100") == rendered(LIFECYCLE.resolve())
    assert "is for 1.30 to 1.34, not for 1.9" in helm.refusal(release="1.9")
    assert "in quotes" in helm.refusal("--skip-schema-validation", kubeVersionOverride=1.31)


@pytest.mark.parametrize(
    ("source", "namespaces", "prefixes"),
    [
        (ENTANGLED, ("", "team", "ops", "apps", "Bad"), ("", "blue-", "1", "other-", "UP", "a/", "x" * 59)),
        (AWKWARD, ("", "1e3"), ("", "1", "-")),
        (bootstrap, ("", "team", "kube-public"), ("", "My:")),
    ],
)
def test_namespace_and_prefix_equal_render(helm, source, namespaces, prefixes):
    helm.load(source)
    verdicts = set()
    for namespace, prefix in itertools.product(namespaces, prefixes):
        gates = {gate.name: True for gate in source.gates if not gate.has_history and namespace != "ops"}
        relocation = Relocation(source, Placement(namespace, prefix))
        done = helm.attempt(featureGates=gates, namespaceOverride=namespace, namePrefix=prefix)
        verdicts.add(agrees(done, lambda r=relocation, g=gates: r.resolved(source.setting(gates=g))))
    assert verdicts == {True, False}


def test_the_namespace_follows_the_release_only_when_asked(helm):
    helm.load(ENTANGLED)
    moved = helm.objects(namespaceOverride="team")
    assert helm.objects("--namespace=team") == rendered(ENTANGLED.resolve()) != moved
    assert helm.objects("--namespace=team", useReleaseNamespace=True) == moved
    assert helm.objects("--namespace=other", useReleaseNamespace=True, namespaceOverride="team") == moved


def test_flags_become_the_charts_defaults(helm, run):
    flags = [
        "builtin",
        "--release=1.33",
        "--feature-gates=AllAlpha=true",
        "--namespace=x",
        "--name-prefix=y-",
    ]
    assert run("render", *flags, "--format=helm", "-o", str(helm.chart)).exit_code == 0
    assert helm.objects() == by_key(run("render", *flags, "--format=json").json["items"])


def test_the_template_alone_reads_the_chosen_values(helm, run):
    write_files(helm.chart, {"Chart.yaml": "apiVersion: v2\nname: mine\nversion: 1.0.0\n"})
    flags = ["--format=helm", "--template-only", "--values-path=my-operator.rbac.features"]
    assert run("render", "builtin", *flags, "-o", str(helm.chart)).exit_code == 0
    assert helm.objects() == rendered(bootstrap.resolve())
    values = {"my-operator": {"rbac": {"features": {"ComponentFlagz": True}, "kubeVersionOverride": "1.32"}}}
    assert helm.objects(**values) == rendered(bootstrap.resolve("1.32", "ComponentFlagz=true"))


def test_manifests_make_a_chart_too(helm, run, reference, project):
    project.write(
        {"rbacgen.toml": '[[accept]]\ncode = "unfilled-placeholder"\nbecause = "it is only copied"'}
    )
    folders = [path for path in sorted((reference / "corpus").iterdir()) if path.is_dir()]
    assert folders
    for folder in folders:
        source = [str(folder), "--skip-invalid"]
        assert run("render", *source, "--format=helm", "-o", str(helm.chart)).exit_code == 0
        assert helm.objects() == by_key(run("render", *source, "--format=json").json["items"])
        prefixed = run("render", *source, "--format=json", "--name-prefix=blue-").json["items"]
        assert helm.objects(namePrefix="blue-") == by_key(prefixed)


def test_an_overlay_keeps_its_conditions(helm):
    strict = Gate("Strict", default=False)
    overlay = Policy(
        revoke("system:aggregate-to-edit", allow("impersonate").on("", "serviceaccounts")).when(strict),
        extend("system:monitoring", allow("get").on_urls("/debug")).when(~strict),
        remove("system:heapster").when(strict),
        base=bootstrap,
    )
    helm.load(overlay)
    for gates in ({"Strict": False}, {"Strict": True}):
        assert helm.objects(release="1.31", featureGates=gates) == rendered(overlay.resolve("1.31", gates))


def test_conditions_that_share_parts_stay_small(helm):
    a, b, c = (Gate(name, default=False) for name in "ABC")
    condition = a
    for _ in range(12):
        condition = (condition & b) | (~condition & c)
    source = Policy(Controller("deep", allow("get").on("", "pods").when(condition)))
    helm.load(source)
    assert (helm.chart / "templates" / "rbacgen.yaml").stat().st_size < 12_000
    for values in itertools.product((True, False), repeat=3):
        gates = dict(zip("ABC", values, strict=True))
        assert helm.objects(featureGates=gates) == rendered(source.resolve(gates=gates))


def test_two_installs_share_a_cluster_and_keep_their_own_gates(helm, server):
    helm.load(ENTANGLED)
    helm.kubeconfig = server.kubeconfig
    for colour, extra in (("blue", "true"), ("green", "false")):
        values = f"--set=useReleaseNamespace=true,namePrefix={colour}-,featureGates.Extra={extra}"
        server.kubectl("create", "namespace", "apps", check=False)
        done = helm.run("install", colour, helm.chart, f"--namespace={colour}", "--create-namespace", values)
        assert done.returncode == 0, done.stderr

    def may_read_bucket(colour, namespace):
        user = f"--as=system:serviceaccount:{colour}:{colour}-backup"
        return server.kubectl(
            "auth", "can-i", "get", "secrets/bucket", user, "-n", namespace, check=False
        ).stdout

    assert (may_read_bucket("blue", "blue"), may_read_bucket("blue", "green")) == ("yes\n", "no\n")
    roles = {item["metadata"]["name"] for item in server.rbac_objects()}
    assert "blue-extra" in roles
    assert "green-extra" not in roles


def test_a_chart_has_the_declared_namespaces(helm):
    ops = Namespace("ops", pod_security="restricted", annotations={"note": "{{ no template }}"})
    policy = Policy(
        ops, Namespace("lab").when(Gate("Lab", default=False)), Controller("sync", namespace="ops")
    )
    helm.load(policy, name="demo")
    for is_on in (False, True):
        found = helm.objects(featureGates={"Lab": is_on})
        assert found == rendered(policy.resolve(gates={"Lab": is_on}))
        assert (("Namespace", "", "lab") in found) is is_on
