"""Print the benchmark as a Markdown table. Exit 1 if a target is missed."""

from __future__ import annotations

import tempfile
from pathlib import Path

import click

from scripts.bench import chart_cases, cluster_cases, gitops, needs, small_inputs, tenants
from scripts.bench.cases import Bench
from scripts.bench.measure import BenchmarkError, Cost, Row

_OTHERS = {
    "cluster": cluster_cases.beside_kubectl,
    "growth": cluster_cases.growth,
    "chart": chart_cases.rows,
    "gitops": gitops.rows,
    "needs": needs.rows,
    "small": small_inputs.rows,
    "tenants": tenants.rows,
}
_QUICK = ("render", "lint", "diff", "can_i", "audit", "proof", *_OTHERS)
_SLOW = ("cdk8s", "checkov", "scale")


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice([*_QUICK, *_SLOW]))
@click.option("--slow", is_flag=True, help=f"Add {', '.join(_SLOW)}.")
@click.option("--runs", default=5, show_default=True, type=click.IntRange(1))
def main(cases: tuple[str, ...], slow: bool, runs: int) -> None:
    print("| Work | rbacgen | Beside | Its cost | Time ratio | Target | Met |", "|---" * 7 + "|", sep="\n")
    missed = False
    with tempfile.TemporaryDirectory(prefix="rbacgen-bench-") as folder:
        bench = Bench(Path(folder), runs)
        try:
            for case in cases or (*_QUICK, *(_SLOW if slow else ())):
                for row in _OTHERS[case](Path(folder), runs) if case in _OTHERS else getattr(bench, case)():
                    print(_line(row), flush=True)
                    missed |= not row.met
        except BenchmarkError as error:
            raise click.ClickException(str(error)) from None
    raise SystemExit(int(missed))


def _line(row: Row) -> str:
    ratio = f"{row.ours.seconds / row.theirs.seconds:.3g}" if row.theirs else ""
    cells = (
        row.work,
        _cost(row.ours),
        row.beside,
        _cost(row.theirs),
        ratio,
        row.target,
        "yes" if row.met else "NO",
    )
    return f"| {' | '.join(cells)} |"


def _cost(cost: Cost | None) -> str:
    if cost is None:
        return ""
    return f"{cost.seconds:.3g} s" + (f", {cost.mebibytes:,.0f} MiB" if cost.mebibytes else "")


main()
