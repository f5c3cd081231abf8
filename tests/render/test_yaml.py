import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.model.objects import Role, Rule
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.folder import write_manifests
from rbacgen.outputs.render.layout import manifest_files
from rbacgen.outputs.render.yaml_text import scalar, to_yaml, yaml_documents
from rbacgen.sources.read.manifests import File, read_files
from rbacgen.support.disk import write_files
from tests.support.strategies import random_rbac


def read_back(*texts):
    reading = read_files([File("f", text.encode()) for text in texts])
    assert not reading.problems
    return Rbac(reading.objects)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *(
            (text, f'"{text}"')
            for text in ("", "y", "off", "~", "1e3", "08", "0x1F", "1_000", "1:30", "2024-01-02")
        ),
        *((text, f"'{text}'") for text in ("*", "*/scale", "a: b", "- a", " a")),
        *((text, text) for text in ("system:node", "/api/*", "pods/*", "1.2.3", "équipe")),
        ("a\nb", "|-\n  a\n  b"),
        ("a\tb", '"a\\tb"'),
    ],
)
def test_text_is_quoted_as_kubectl_quotes_it(text, written):
    assert to_yaml({"k": text}) == f"k: {written}\n"


def test_keys_are_in_kubectls_order():
    keys = ["_", "A", "a", "a.b", "a2", "a10", "aB", "b"]
    assert list(yaml.safe_load(to_yaml(dict.fromkeys(reversed(keys), 1)))) == keys


@settings(max_examples=200)
@given(st.text() | st.text(" \n\t\r#:-'\"y1.e\x85\u2028\ufeff=<", max_size=6))
def test_any_text_comes_back_unchanged(text):
    role = Role("ClusterRole", "r", annotations=(("a", text),), rules=(Rule((text,), (text,), (text,)),))
    assert read_back(yaml_documents([role, role])) == Rbac([role])
    assert yaml.safe_load(f"- {scalar(text)}") == [text]
    assert "\n" not in scalar(text)


@settings(max_examples=30)
@given(st.randoms(use_true_random=False))
def test_render_then_read_gives_the_original(rng):
    rbac = random_rbac(rng)
    assert read_back(yaml_documents(rbac)) == read_back(*manifest_files(rbac).values()) == rbac


def test_the_output_is_the_same_in_any_locale_and_hash_seed(run):
    environment = {**os.environ, "LC_ALL": "C", "PYTHONHASHSEED": "7", "PYTHONIOENCODING": "ascii"}
    other = subprocess.run(
        [sys.executable, "-m", "rbacgen", "render", "builtin"], capture_output=True, env=environment
    )
    assert other.stdout.decode() == run("render", "builtin").stdout != ""


ONE, OTHER = Rbac([Role("ClusterRole", "r")]), Rbac([Role("Role", "r", "ops")])


def test_rendering_again_removes_only_our_own_stale_files(tmp_path):
    (tmp_path / "service-accounts.yaml").write_text("kind: ServiceAccount\n")
    write_manifests(tmp_path, ONE)
    write_manifests(tmp_path, OTHER)
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "namespace-roles.yaml",
        "service-accounts.yaml",
    ]


def test_a_users_file_of_one_of_our_names_is_not_overwritten(tmp_path):
    (tmp_path / "cluster-roles.yaml").write_text("kind: ClusterRole\n")
    with pytest.raises(RbacgenError, match="did not write this file"):
        write_manifests(tmp_path, ONE)


def test_a_full_disk_leaves_every_file_old_and_whole(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": "old", "b": "old"})
    write_bytes = Path.write_bytes

    def run_out(path, data):
        write_bytes(path, data[:1])
        if path.name.startswith(".b"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out)
    with pytest.raises(RbacgenError, match="No space left"):
        write_files(tmp_path, {"a": "new", "b": "new"})
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_a_kill_leaves_every_file_whole_and_the_next_run_recovers(tmp_path):
    write_files(tmp_path, {"a": "old", "b": "old"})
    script = (
        "import os, pathlib; from rbacgen.support.disk import write_files; replace = os.replace\n"
        "os.replace = lambda *paths: (replace(*paths), os._exit(9))\n"
        "write_files(pathlib.Path(), {'a': 'new', 'b': 'new'})"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert [(tmp_path / name).read_text() for name in "ab"] == ["new", "old"]
    write_files(tmp_path, {"a": "new", "b": "new"})
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"a": "new", "b": "new"}


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "..\\x", ""])
def test_no_name_leads_out_of_the_folder(tmp_path, name):
    with pytest.raises(RbacgenError, match="leads out"):
        write_files(tmp_path / "inner", {name: "x"})
