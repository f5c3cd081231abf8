"""The user's own Helm. It runs with no network."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Location, RbacgenError
from rbacgen.support.programs import Finished, find, run_offline

Outcome = Finished


class Helm(NamedTuple):
    """How a chart is installed."""

    release_name: str
    namespace: str
    kube_version: str
    values: tuple[str, ...]
    api_versions: tuple[str, ...] = ()
    applies_schema: bool = True

    def template(self, chart: Path, more_values: Sequence[Path] = ()) -> Outcome:
        # As absolute paths, these cannot be taken for a URL or for a repository's chart.
        files = [_csv(str(each.absolute())) for each in (*map(Path, self.values), *more_values)]
        outcome = run(
            "template",
            f"--namespace={self.namespace}",
            f"--kube-version={self.kube_version}",
            *(f"--api-versions={_csv(each)}" for each in self.api_versions),
            *(() if self.applies_schema else ["--skip-schema-validation"]),
            *(f"--values={each}" for each in files),
            "--",
            self.release_name,
            str(chart.absolute()),
        )
        if outcome.wanted_network and self.applies_schema:
            # A schema may refer to a URL. Without it Helm only accepts more values.
            return self._replace(applies_schema=False).template(chart, more_values)
        return outcome


def run(*arguments: str) -> Outcome:
    """What it `said` is its error, without the warnings before it."""
    program = find("helm")
    if program is None:
        raise RbacgenError(
            "a helm: source needs Helm, and there is no helm on PATH",
            "Install Helm 3 or 4: https://helm.sh/docs/intro/install/",
        )
    done = run_offline([program, *arguments], {"HELM_DEBUG": "false", "HELM_NO_PLUGINS": "1"})
    return done._replace(said=re.split("(?m)^Error: ", done.said, maxsplit=1)[-1])


def refusal(outcome: Outcome, chart: str) -> RbacgenError:
    """Helm's own message."""
    lines = [line.strip() for line in outcome.said.splitlines() if line.strip() and "--debug" not in line]
    return RbacgenError(
        f"Helm cannot render it: {' '.join(lines)}",
        "Correct the chart, or give the values that it needs with --values FILE.",
        Location(chart),
    )


def _csv(text: str) -> str:
    """Helm splits the argument of such a flag at commas."""
    return '"' + text.replace('"', '""') + '"'
