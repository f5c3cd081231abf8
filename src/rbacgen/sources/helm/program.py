"""The user's own Helm. It runs with no network."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Location, RbacgenError
from rbacgen.support.programs import Finished, find, run_offline

Outcome = Finished
_NO_SCHEMA = "--skip-schema-validation"


class Helm(NamedTuple):
    """How a chart is installed."""

    release_name: str
    namespace: str
    kube_version: str
    values: tuple[str, ...]
    api_versions: tuple[str, ...] = ()

    def flags(self, more: Sequence[str] = ()) -> list[str]:
        """All but the values. Those in `more` win."""
        version = (
            ()
            if any(e.startswith("--kube-version=") for e in more)
            else [f"--kube-version={self.kube_version}"]
        )
        apis = (f"--api-versions={_csv(each)}" for each in self.api_versions)
        return [f"--namespace={self.namespace}", *version, *apis, *more]

    def template(self, chart: Path, values: Sequence[Path], flags: Sequence[str] = ()) -> Outcome:
        # As absolute paths, these cannot be taken for a URL or for a repository's chart.
        files = [f"--values={_csv(str(each.absolute()))}" for each in values]
        outcome = run("template", *self.flags(flags), *files, "--", self.release_name, str(chart.absolute()))
        if outcome.wanted_network and _NO_SCHEMA not in flags:
            # A schema may refer to a URL. Without it Helm only accepts more values.
            return self.template(chart, values, [*flags, _NO_SCHEMA])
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


def in_one_line(outcome: Outcome) -> str:
    return " ".join(e.strip() for e in outcome.said.splitlines() if e.strip() and "--debug" not in e)


def refusal(outcome: Outcome, chart: str) -> RbacgenError:
    """Helm's own message."""
    return RbacgenError(
        f"Helm cannot render it: {in_one_line(outcome)}",
        "Correct the chart, or give the values that it needs with --values FILE.",
        Location(chart),
    )


def _csv(text: str) -> str:
    """Helm splits the argument of such a flag at commas."""
    return '"' + text.replace('"', '""') + '"' if {",", '"'} & set(text) else text
