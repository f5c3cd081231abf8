"""Compare the policy that `rbacgen import helm:CHART` writes with plain `helm template`.

    python -m scripts.compare_chart CHART [--settings 200] [--seed 0] [--values FILE]

Each setting gives a random value to every boolean of the chart, whether rbacgen took it for a gate or not.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rbacgen.api import import_policy, load, write_package
from rbacgen.errors import RbacgenError
from rbacgen.model.objects import KINDS, Binding, Object, Role
from rbacgen.model.rbac import Rbac
from rbacgen.sources.helm.gates import FALSE_SUFFIX
from rbacgen.sources.read.manifests import File, read_files
from rbacgen.sources.source import Options, Source

_RELEASE, _NAMESPACE, _KUBERNETES = "compared", "ops", "1.34"
_MOST_DRAWS = 20
"""For each setting that is asked for, since a chart may refuse most."""

Values = Mapping[tuple[str, ...], bool]


class Comparison(NamedTuple):
    source: Source
    seconds: float
    """To learn the chart."""
    booleans: int
    compared: int
    refused: int
    differences: list[str]


def compare(chart: Path, settings: int, seed: int = 0, values_files: Sequence[str] = ()) -> Comparison:
    options = Options(
        _KUBERNETES, default_namespace=_NAMESPACE, helm_release=_RELEASE, values=tuple(values_files)
    )
    start = time.perf_counter()
    source = load(f"helm:{chart}", options)
    seconds, space = time.perf_counter() - start, source.conditional.space
    with tempfile.TemporaryDirectory() as scratch:
        write_package(Path(scratch, "compared"), import_policy(source).files)
        policy = load(f"py:{scratch}/compared").policy
    assert policy is not None
    gates = {gate.name for gate in space.gates}
    given = {path for file in values_files for path in _booleans(yaml.safe_load(Path(file).read_bytes()))}
    with_default = {*_booleans_of(chart), *given}
    paths = sorted(with_default | {tuple(gate.value.split(".")) for gate in space.gates if gate.value})
    chance, compared, refused, differences = random.Random(seed), 0, 0, []
    while compared < settings and refused < _MOST_DRAWS * settings:
        values = {
            path: chance.random() < 0.5 for path in paths if path in with_default or chance.random() < 0.8
        }
        named = {".".join(path): value for path, value in values.items()}
        named |= {name + FALSE_SUFFIX: not value for name, value in named.items()}
        chosen = {name: value for name, value in named.items() if name in gates}
        if (rendered := _rendered(chart, values, values_files)) is None:
            refused += 1
            continue
        compared += 1
        try:
            space.setting(None, chosen)
            ours = policy.resolve(gates=chosen)
        except RbacgenError as error:
            differences.append(f"Helm accepts what rbacgen refuses: {error}")
            continue
        differing = [
            e.key for e in ours.on_top_of(rendered) if _facts(ours.get(e.key)) != _facts(rendered.get(e.key))
        ]
        differences += [f"{key} differs with {json.dumps(_nested(values))}" for key in differing[:1]]
    return Comparison(source, seconds, len(paths), compared, refused, differences)


def _booleans_of(chart: Path) -> Iterator[tuple[str, ...]]:
    """Those of a chart's folder, and of the subcharts that lie unpacked in it."""
    if (chart / "values.yaml").is_file():
        yield from _booleans(yaml.safe_load((chart / "values.yaml").read_bytes()))
    for file in chart.glob("charts/*/Chart.yaml"):
        name = yaml.safe_load(file.read_bytes())["name"]
        listed = yaml.safe_load((chart / "Chart.yaml").read_bytes()).get("dependencies") or ()
        for alias in [each.get("alias", name) for each in listed if each["name"] == name] or [name]:
            yield from (path if path[0] == "global" else (alias, *path) for path in _booleans_of(file.parent))


def _booleans(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, bool):
        yield path
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _booleans(inner, (*path, str(key)))


def _nested(values: Values) -> dict[str, Any]:
    top: dict[str, Any] = {}
    for (*above, key), value in values.items():
        inner = top
        for each in above:
            inner = inner.setdefault(each, {})
        inner[key] = value
    return top


def _rendered(chart: Path, values: Values, files: Sequence[str]) -> Rbac | None:
    """None if Helm refuses."""
    flags = [f"--namespace={_NAMESPACE}", f"--kube-version={_KUBERNETES}.0", "--include-crds"]
    done = subprocess.run(
        ["helm", "template", _RELEASE, chart.absolute(), *flags, *(f"--values={e}" for e in (*files, "-"))],
        input=json.dumps(_nested(values)).encode(),
        capture_output=True,
        env=os.environ | {"KUBECONFIG": os.devnull},
    )
    if done.returncode:
        return None
    parts = (each for each in done.stdout.split(b"\n---") if any(kind.encode() in each for kind in KINDS))
    wanted = [each for each in parts if b"\nkind: CustomResourceDefinition" not in each]
    return Rbac(read_files([File("helm template", b"\n---".join(wanted))], _NAMESPACE).objects)


def _facts(item: Object | None) -> object:
    """All but the order of its lists."""
    if isinstance(item, Role):
        lists = (map(frozenset, (r.verbs, r.groups, r.resources, r.names, r.urls)) for r in item.rules)
        return item.labels, item.annotations, item.selectors, Counter(map(tuple, lists))
    if isinstance(item, Binding):
        return item.labels, item.annotations, item.role, Counter(s.key(item.namespace) for s in item.subjects)
    return item


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chart", type=Path)
    parser.add_argument("--settings", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--values", action="append", default=[])
    arguments = parser.parse_args()
    result = compare(arguments.chart, arguments.settings, arguments.seed, arguments.values)
    space = result.source.conditional.space
    print(
        *result.differences[:3],
        *result.source.doubts,
        f"{len(space.gates)} gates among {result.booleans} booleans, "
        f"{'exhaustive' if space.exhaustive else 'sampled'}, learnt in {result.seconds:.1f} s.",
        f"{len(result.differences)} of {result.compared} differ. Helm refused {result.refused} more.",
        sep="\n",
    )
    return int(bool(result.differences) or result.compared < arguments.settings)


if __name__ == "__main__":
    sys.exit(main())
