"""A stand-in for kubectl, which answers from files. tests/conformance/ has the real one."""

import json
import os
import shutil
import sys

import pytest

from rbacgen.sources.read.kinds import VERSIONS

# An answer's file is named after the path and the query, with _ for each slash.
SCRIPT = """#!/bin/sh
here=${0%/*}
echo "$* $KUBERNETES_SERVICE_HOST$KUBERNETES_MASTER" >> "$here/asked"
[ "$1" = config ] && exec cat "$here/config"
rest=${2#--raw=/} name=
while [ "$rest" != "${rest#*/}" ]; do name=$name${rest%%/*}_ rest=${rest#*/}; done
file="$here/answers/$name$rest"
[ -f "$file" ] && exec cat "$file"
[ -f "$file.refused" ] && read -r reason < "$file.refused"
echo "Error from server (${reason:-NotFound}): no" >&2
exit 1
"""
LISTED = VERSIONS | {"Namespace": "v1", "Pod": "v1", "Deployment": "apps/v1", "Group": "user.openshift.io/v1"}
LISTED["AppProject"] = "argoproj.io/v1alpha1"


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.objects = []
        self.documents = {"/version": {"major": "1", "minor": "33", "gitVersion": "v1.33.4"}}
        self.refused = {}
        """The server's reason, by a path's last word."""

    @property
    def asked(self):
        return (self.folder / "asked").read_text().splitlines()

    def kubeconfig(self, name="mock", **config):
        """Puts the answers in place. The stand-in never opens the file that this names."""
        usual = {
            "clusters": [{"name": name, "cluster": {"server": "https://127.0.0.1:1"}}],
            "contexts": [{"name": name, "context": {"cluster": name}}],
            "current-context": name,
        }
        (self.folder / "config").write_text(json.dumps(usual | config))
        lists = {
            f"/api{'s' * ('/' in version)}/{version}/{kind.lower()}s?limit=2000": {
                "items": [each for each in self.objects if each["kind"] == kind]
            }
            for kind, version in LISTED.items()
        }
        shutil.rmtree(answers := self.folder / "answers", ignore_errors=True)
        answers.mkdir()
        for path, document in (lists | self.documents).items():
            file = path[1:].replace("/", "_")
            if reason := self.refused.get(path.partition("?")[0].rpartition("/")[2]):
                (answers / f"{file}.refused").write_text(f"{reason}\n")
            else:
                (answers / file).write_text(json.dumps(document))
        return str(self.folder / f"{name}.kubeconfig")


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("the stand-in is a shell script")
    folder = tmp_path_factory.mktemp("kubectl")
    (folder / "kubectl").write_text(SCRIPT)
    (folder / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("KUBECONFIG", raising=False)
    return Cluster(folder)
