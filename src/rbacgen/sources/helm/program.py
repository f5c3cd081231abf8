"""The user's own Helm. It is never given a reason to fetch anything, or to contact a cluster."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Location, RbacgenError
from rbacgen.support.disk import explained

TIMEOUT_SECONDS = 300


class Outcome(NamedTuple):
    succeeded: bool
    output: str
    said: str
    """Helm's error, without the warnings before it."""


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
        return run(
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


def run(*arguments: str) -> Outcome:
    program = shutil.which("helm")
    if program is None:
        raise RbacgenError(
            "a helm: source needs Helm, and there is no helm on PATH",
            "Install Helm 3 or 4: https://helm.sh/docs/intro/install/",
        )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HELM_KUBE")}
    environment |= {"KUBECONFIG": os.devnull, "HELM_DEBUG": "false", "HELM_NO_PLUGINS": "1"}
    try:
        with explained("run", program, "Install it again."):
            done = subprocess.run(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment,
                timeout=TIMEOUT_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise RbacgenError(
            f"Helm did not finish within the limit of {TIMEOUT_SECONDS} s",
            "Look for a very long loop in the chart.",
        ) from None
    said = done.stderr.decode(errors="replace")
    error = re.search("(?m)^Error: ", said)
    return Outcome(
        done.returncode == 0, done.stdout.decode(errors="replace"), said[error.end() :] if error else said
    )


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
