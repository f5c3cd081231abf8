"""A random install, the edits to it that bear on access, and the kinds of source that can ship it."""

import json
import random
import shutil
from pathlib import Path

import yaml

from tests.support.facts import account, aws_auth, namespace, openshift_group, token, unread, workload
from tests.support.manifests import binding, role

PASSWORD = "never-in-a-fixture"
CHOICES = {
    "verb": ["get", "list", "delete"],
    "account": ["web", "root", "default"],
    "secret": ["db", "tls"],
    "host": [None, "/etc", "/var/log"],
    "level": [None, "baseline", "restricted", "privileged"],
    "tenant": ["red", "blue"],
    "aws group": ["viewers", "system:masters"],
    "member": ["ann", "eve"],
    "cloud role": ["read", "admin"],
    "token": ["web", "root"],
    "unread": ["1.0.0", "2.0.0"],
}


def objects(chosen, version):
    """`version` stands wherever a release of somebody's chart would put it."""
    labels = {"app.kubernetes.io/version": version, "helm.sh/chart": f"app-{version}"}
    volumes = [{"name": "s", "secret": {"secretName": chosen["secret"]}}]
    volumes += [{"name": "h", "hostPath": {"path": chosen["host"]}}] if chosen["host"] else []
    annotations = {
        "eks.amazonaws.com/role-arn": chosen["cloud role"],
        "checksum/config": version.encode().hex(),
    }
    return [
        namespace(chosen["level"], labels=labels | {"tenant": chosen["tenant"]}),
        account("web", annotations | {"example.com/password": PASSWORD}, labels=labels),
        account("root"),
        role("app", f"{chosen['verb']} core:pods", labels=labels),
        binding("app", "app", "ServiceAccount/ops/web"),
        binding("root", "cluster-admin", "ServiceAccount/ops/root"),
        workload(chosen["account"], image=f"app:{version}", volumes=volumes),
        workload("web", f"migrate-{version.replace('.', '-')}"),
        token(chosen["token"], stringData={"token": PASSWORD}),
        aws_auth(chosen["aws group"]),
        openshift_group(chosen["member"]),
        unread(chosen["unread"]),
    ]


def drawn(rng):
    return {name: rng.choice(values) for name, values in CHOICES.items()}


def edited(chosen, name, rng):
    return chosen | {name: rng.choice([each for each in CHOICES[name] if each != chosen[name]])}


def assert_pins_access_and_nothing_else(run, project, ship, seed, edits=CHOICES):
    """`ship(objects, version)` gives the files of a source, and its name with `{}` for their folder."""
    rng = random.Random(seed)
    chosen = drawn(rng)

    def source(folder, chosen, version="1.2.3"):
        shutil.rmtree(folder, ignore_errors=True)
        files, name = ship(objects(chosen, version), version)
        project.write({f"{folder}/{file}": text.replace("FOLDER", folder) for file, text in files.items()})
        return name.format(folder)

    def exit_codes():
        compared = run("diff", old, new, "--all-settings", "--no-builtin", "--fail-on", "any")
        return run("check").exit_code, compared.exit_code

    old, new = source("old", chosen), source("new", chosen)
    accepted = '[[accept]]\ncode = "unread-deployer"\nbecause = "reviewed"\n'
    project.write({"rbacgen.toml": f'source = "{new}"\n{accepted}'})
    updated = run("check", "--update")
    assert updated.exit_code == 0, updated
    stored = {file: file.read_text() for file in Path("fixtures").rglob("*") if file.is_file()}
    assert PASSWORD not in str(stored)
    assert run("diff", new, new, "--fail-on", "any").exit_code == 0
    source("new", chosen, "1.3.0")
    assert exit_codes() == (0, 0), (run("check").stdout, run("diff", old, new).stdout)
    run("check", "--update")
    assert stored == {file: file.read_text() for file in stored}
    for name in edits:
        source("new", edited(chosen, name, rng))
        assert exit_codes() == (1, 1), name


def as_yaml(objects):
    return yaml.dump_all(objects, Dumper=yaml.CSafeDumper)


def manifests(objects, _):
    return {"all.yaml": as_yaml(objects)}, "{}"


def json_list(objects, _):
    return {"all.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})}, "{}/all.json"


def terraform(objects, _):
    resources = [
        {"address": f"kubernetes_manifest.n{at}", "mode": "managed", "type": "kubernetes_manifest"}
        | {"name": f"n{at}", "values": {"manifest": each}}
        for at, each in enumerate(objects)
    ]
    state = {
        "format_version": "1.0",
        "terraform_version": "1.9.0",
        "values": {"root_module": {"resources": resources}},
    }
    return {"state.json": json.dumps(state)}, "{}/state.json"


def argocd(objects, _):
    spec = {
        "project": "default",
        "source": {"repoURL": "https://git.example.com/repo", "path": "FOLDER/app"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "ops"},
    }
    application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": spec}
    application["metadata"] = {"name": "app", "namespace": "argocd"}
    return {"root/app.yaml": as_yaml([application]), "app/all.yaml": as_yaml(objects)}, "argocd:{}/root"


def flux(objects, _):
    return {"all.yaml": as_yaml(objects)}, "flux:{}"


def kustomization(objects, version):
    """The secrets that the workload may mount get another hash with each version."""
    generated = [
        {"name": name, "namespace": "ops", "literals": [f"a={PASSWORD}{version}"]}
        for name in CHOICES["secret"]
    ]
    named = role("named", "get core:secrets db", namespace="ops")
    top = {"resources": ["all.yaml"], "secretGenerator": generated}
    return {"all.yaml": as_yaml([*objects, named]), "kustomization.yaml": as_yaml([top])}, "kustomize:{}"


def chart(objects, version):
    """All of it waits for a value, so that no default manifest shows it."""
    always = as_yaml([account("always")])
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: app\nversion: {version}\n",
        "values.yaml": "enabled: false\n",
        "templates/always.yaml": always,
        "templates/all.yaml": "{{- if .Values.enabled }}\n" + as_yaml(objects) + "{{- end }}\n",
    }
    return files, "helm:{}"
