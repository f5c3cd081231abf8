"""Compare a pull request's RBAC with its base's, and hand the report and the verdict to the next steps."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from rbacgen.commands.pulls import missing_pulls
from rbacgen.config import Config, load_config
from rbacgen.errors import RbacgenError
from rbacgen.sources.loading import default_specs
from rbacgen.sources.read.git import Revision
from rbacgen.sources.source import Options
from rbacgen.sources.specs import parse_spec
from rbacgen.support.disk import explained

_LONGEST_ERROR = 5_000
_ADOPTION = (
    "The base has none of these sources and does not use rbacgen yet, "
    "so everything is listed as granted, and `fail-on` applies from the next pull request."
)


def main() -> None:
    try:
        report, exit_code = compared()
    except RbacgenError as error:
        print(f"error: {error}", file=sys.stderr)
        report, exit_code = _failure(str(error)), 2
    file = Path(mkdtemp(prefix="rbacgen-", dir=os.environ["RUNNER_TEMP"]), "report.md")
    file.write_text(report, encoding="utf-8")
    _append("GITHUB_STEP_SUMMARY", report)
    # Every change and every doubt stands in the report's fenced block.
    _append("GITHUB_OUTPUT", f"report={file}\nexit-code={exit_code}\nempty={int('```' not in report)}\n")
    if exit_code:
        cause = "meets fail-on, or lacks what the code needs" if exit_code == 1 else "could not be compared"
        print(f"::error title=rbacgen diff::The change {cause}. The job's summary has the report.")


def compared() -> tuple[str, int]:
    """The report in Markdown, and the job's exit code."""
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        raise RbacgenError(
            "pull_request_target checks out the base, or runs a stranger's policy beside your secrets",
            "Use the event pull_request.",
        )
    base = _base()
    given = [line.strip() for line in _input("SOURCE").splitlines() if line.strip()]
    then = _config_at(base)
    before = {each.install: each for each in then.installs}
    installs = [""] if given else [each.install for each in load_config().installs]
    results = []
    for install in installs:
        news = default_specs(given, Options(install=install))
        # A source that joins or leaves the configuration is a change too.
        named = given or ((before[install].sources or ["policy"]) if install in before else news)
        report, exit_code = _compared(base, install, [_at_revision(text, base, then) for text in named], news)
        results.append((report.replace("\n", f" in `{install}`\n", 1) if install else report, exit_code))
    for install in () if given or installs == [""] else sorted(before.keys() - {"", *installs}):
        report = f"### RBAC changes in `{install}`\n\n```text\nThis install is no longer checked.\n```\n"
        results.append((report, int(not {"any", "revoked"}.isdisjoint(_fail_on()))))
    if not given and any("program" in each.table for each in load_config().installs):
        results.append(_needs())
    return "\n".join(report for report, _ in results), max(code for _, code in results)


def _needs() -> tuple[str, int]:
    """What the code lacks. As with a change, that fails the job only if it has a `fail-on`."""
    from rbacgen.commands.needs import needs
    from rbacgen.outputs.results.needs import as_github, as_markdown

    if (result := needs()).passed:
        return "", 0
    print(as_github(result), end="", flush=True)
    return as_markdown(result), int(bool(_fail_on()))


def _fail_on() -> list[str]:
    return _input("FAIL_ON").replace(",", " ").split()


def _compared(base: str, install: str, at_base: Sequence[str | None], news: Sequence[str]) -> tuple[str, int]:
    olds = [each for each in at_base if each]
    flags = [
        *([f"--install={install}"] if install else []),
        *(_pulled([*olds, *news], install) if _input("PULL_CHARTS").lower() == "true" else []),
        # With this first, the base may hold no RBAC at all.
        *(f"--old={each}" for each in (os.devnull, *olds)),
        *(f"--new={each}" for each in news),
        *(f"--fail-on={each}" for each in _fail_on()),
        *(() if _input("ALL_SETTINGS").lower() == "false" else ("--all-settings",)),
        f"--by={_input('BY') or 'role'}",
        *_further_flags(),
        "--format=markdown",
    ]
    print(shlex.join(["rbacgen", "diff", *flags]), flush=True)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "rbacgen", "diff", *flags],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    print(done.stderr, end="", file=sys.stderr)
    # A crash exits 1 too, and leaves no report.
    if done.returncode not in (0, 1) or not done.stdout:
        return _failure(done.stderr), 2
    is_gate = any(each.startswith("--fail-on") for each in flags)
    if not olds and _git("grep", "--quiet", "--ignore-case", "rbacgen", base, "--", ":/.github") is None:
        return f"{done.stdout}\n{_ADOPTION if is_gate else ''}\n", 0
    return done.stdout, done.returncode if is_gate else 0


def _pulled(specs: Sequence[str], install: str) -> list[str]:
    """Returns the flag for the folder. It is outside the checkout, so that a pull request cannot fill it."""
    folder = Path(os.environ["RUNNER_TEMP"], "rbacgen-charts")
    folder.mkdir(exist_ok=True)
    options, tried = Options(install=install, charts=(str(folder),)), set()
    # A chart may deploy further charts. One that cannot be pulled stays a doubt.
    while commands := [each for each in missing_pulls(specs, options) if each not in tried]:
        for command in commands:
            print(command, flush=True)
            with explained("run", "helm", "Install it before this step."):
                subprocess.run(shlex.split(command), stdin=subprocess.DEVNULL)
        tried.update(commands)
    return [f"--charts={folder}"]


def _base() -> str:
    """What the pull request is merged into or, if its own head is checked out, branches from."""
    if given := _input("BASE"):
        return given
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if not (pull_request := event.get("pull_request")):
        raise RbacgenError("this event has no pull request", "Name a revision in the input `base`.")
    header = (_git("cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
    # A shallow clone hides a commit's parents from everything but its own text.
    parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
    head = pull_request["head"]["sha"]
    if parents[1:] == [head]:
        if _git("cat-file", "-e", parents[0]) is None:
            _git("fetch", "--quiet", "--no-tags", "--depth=1", "origin", parents[0])
        if _git("cat-file", "-e", parents[0]) is not None:
            return str(parents[0])
    elif _git("merge-base", "--is-ancestor", head, "HEAD") is not None and (
        common := _git("merge-base", pull_request["base"]["sha"], "HEAD")
    ):
        return common
    raise RbacgenError(
        "the checkout lacks the pull request or its base",
        "Run actions/checkout first, with fetch-depth: 2, or 0 if you give it a ref.",
    )


def _config_at(base: str) -> Config:
    """The base's configuration, or today's if it has none."""
    with TemporaryDirectory(prefix="rbacgen-") as folder:
        for name in ("rbacgen.toml", "pyproject.toml"):
            if (text := _git("show", f"{base}:./{name}")) is not None:
                Path(folder, name).write_text(text, encoding="utf-8")
        config = load_config(Path(folder))
    return config if config.file else load_config()


def _at_revision(text: str, base: str, config: Config) -> str | None:
    """The source as the base has it. None if it has no such path."""
    spec = parse_spec(text)
    if spec.kind == "policy":
        text = f"py:{os.path.relpath(config.policy, config.root)}{text.removeprefix('policy')}"
        spec = parse_spec(text)
    if spec.revision or spec.kind in ("builtin", "cluster", "stdin"):
        raise RbacgenError(
            f"{text} is not in the repository",
            "Name a path, policy, py:, helm:, kustomize:, go:, flux: or argocd:.",
        )
    revision = Revision.named(base)
    for path in (spec.location, *([f"{spec.location}.py"] if spec.kind == "py" else [])):
        try:
            revision.find(str(Path(path).absolute()))
        except RbacgenError as error:
            if error.problems[0].code != "absent-at-revision":
                raise
        else:
            return f"git:{base}:{text}"
    return None


def _further_flags() -> list[str]:
    try:
        return shlex.split(_input("ARGS"))
    except ValueError as error:
        raise RbacgenError(f"args: {error}", "Quote it as for a shell.") from None


def _failure(message: str) -> str:
    """It replaces the last comment, which might otherwise still say that nothing changes."""
    text = message.strip()[-_LONGEST_ERROR:]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"### RBAC changes\n\n**The change could not be compared.**\n\n{fence}\n{text}\n{fence}\n"


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def _git(*arguments: str) -> str | None:
    """None if it fails."""
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace")
    return None if done.returncode else done.stdout.strip()


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    main()
