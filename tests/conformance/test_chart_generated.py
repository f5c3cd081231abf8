"""Generated charts and edits. Plain `helm template` says what each grants."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from rbacgen.access.grants import Grants
from rbacgen.model.conditions import any_of
from rbacgen.model.objects import Key
from scripts.compare_chart import KUBERNETES, NAMESPACE, RELEASE, Drawing, loaded, rendered
from tests.support.generated_charts import Generated, drawn_values

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("helm")]
SEEDS = range(int(os.environ.get("RBACGEN_CHART_SEEDS", "2")))
CONFIGURATION = f'source = "helm:chart"\nrelease = "{KUBERNETES}"\n'
CONFIGURATION += f'[helm]\nrelease = "{RELEASE}"\nnamespace = "{NAMESPACE}"\n'


def held(rbac):
    """When ann may get each resource, but for her own."""
    found = {}
    for each in Grants(rbac).held([Key("User", "", "ann")]):
        for resource in set(each.rule.resources) - {"your-own"}:
            found.setdefault(resource, []).append(each.condition)
    return {resource: any_of(when) for resource, when in found.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_model_grants_what_helm_renders(project, seed):
    chance = random.Random(seed)
    project.write(Generated.drawn(chance).files("chart"))
    source = loaded(Path("chart"))
    assert source.doubts == ()
    drawing, model = Drawing(source, seed), held(source.conditional)
    for draw in (drawn_values(chance) for _ in range(30)):
        setting = drawing.setting(draw)
        foretold = {resource for resource, when in model.items() if setting.holds(when)}
        assert foretold == set(held(rendered(Path("chart"), draw))), draw


@pytest.mark.parametrize("seed", SEEDS)
def test_fixtures_diff_and_a_proof_each_catch_an_edit(project, run, seed):
    chance = random.Random(f"edit {seed}")
    first = Generated.drawn(chance)
    project.write(first.files("old") | first.files("chart") | {"rbacgen.toml": CONFIGURATION})
    assert run("check", "--update").exit_code == 0
    assert run("diff", "helm:old", "helm:chart", "--fail-on=any").exit_code == 0
    old, draws = loaded(Path("old")), [drawn_values(chance) for _ in range(12)]
    before, caught = [set(held(rendered(Path("old"), each))) for each in draws], 0
    while caught < 2:
        project.write(first.edited(chance).files("chart") | {"rbacgen.toml": CONFIGURATION})
        after = (set(held(rendered(Path("chart"), each))) for each in draws)
        was, now = next((pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]), ((), ()))
        if was == now:
            continue
        caught += 1
        resource = min(was ^ now)
        is_gain = resource in now
        assert run("check").exit_code == 1
        sign = "granted" if is_gain else "revoked"
        assert run("diff", "helm:old", "helm:chart", "--by=subject", f"--fail-on={sign}").exit_code == 1

        when = held(old.conditional).get(resource, any_of(()))
        when = str(~when if is_gain else when)
        expected = f'[[expect]]\nsubject = "User/ann"\n{"cannot" if is_gain else "can"} = "get {resource}"\n'
        expected += "as_written = true\n" + f"when = {json.dumps(when)}\n" * (when != "always")
        project.write({"rbacgen.toml": CONFIGURATION + expected})
        result = run("check", "-f", "helm:old")
        assert result.exit_code == 0, result.stdout
        verdict = run("check", "-f", "helm:chart", "--format=json").json["expectations"][0]
        assert verdict["verdict"] != "holds"
        if verdict["verdict"] == "fails":
            project.write({"given.json": json.dumps(verdict["values"])})
            command = ["helm", "template", "chart", "--values=given.json", *verdict["helmFlags"]]
            project.write({"given.yaml": subprocess.run(command, capture_output=True, check=True).stdout})
            answer = run("can-i", "get", resource, "--as=ann", "-f", "given.yaml")
            assert answer.exit_code == int(not is_gain)
