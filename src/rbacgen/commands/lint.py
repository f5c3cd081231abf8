"""Lint sources, as `rbacgen lint` does."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rbacgen.analyses.lint.baseline import Baseline
from rbacgen.analyses.lint.config import LintSettings, baseline_path
from rbacgen.analyses.lint.context import LintContext
from rbacgen.analyses.lint.engine import examine
from rbacgen.analyses.lint.finding import SEVERITIES, Severity
from rbacgen.analyses.lint.installer import DEFAULT_MODE, Install, Installer
from rbacgen.analyses.lint.installer_role import installer_rbac
from rbacgen.analyses.lint.linted import Linted
from rbacgen.analyses.lint.waivers import Waivers
from rbacgen.config.acceptances import acceptances, unused_acceptances
from rbacgen.errors import Diagnostic, RbacgenError, short_path
from rbacgen.model.rbac import Rbac
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View, view
from rbacgen.support.text import counted, one_or_more, printable


def lint_sources(
    specs: Iterable[str] | str = (),
    options: Options | None = None,
    *,
    fail_on: Severity | None = None,
    installer: Installer | None = None,
    catalogue: str | None = None,
    baseline: Path | str | None = None,
    update_baseline: bool = False,
    no_baseline: bool = False,
    ignore_waiver_annotations: bool = False,
) -> Linted:
    """The findings, what was waived and the doubts. Each argument is the flag of that name."""
    if no_baseline and (baseline or update_baseline):
        raise RbacgenError(
            "--no-baseline goes with neither --baseline nor --update-baseline", "Drop one of them."
        )
    if fail_on and fail_on not in SEVERITIES:
        raise RbacgenError(f"cannot fail on {fail_on!r}", f"Choose from {', '.join(SEVERITIES)}.")
    options = options or Options()
    path = Path(baseline) if baseline else baseline_path(options.config)
    # Even an update reads it, so that no other file is overwritten by mistake.
    in_use = not no_baseline and (path.exists() or (baseline and not update_baseline))
    settings = LintSettings.of(options.config, Baseline.read(path) if in_use else Baseline())
    settings = replace(
        settings,
        fail_on=fail_on or settings.fail_on,
        ignore_waiver_annotations=ignore_waiver_annotations or settings.ignore_waiver_annotations,
    )
    named = one_or_more(specs)
    if update_baseline and options.install:
        raise RbacgenError("the baseline is of all the installs", "Leave out --install.")
    views = [_view(named, catalogue, each) for each in ([options] if named else options.installs)]
    views = [one for each in views for one in each.apart()]
    linted = examine(views, settings, installer)
    # The baseline and the acceptances may be meant for the other installs.
    if options.install:
        return linted
    if acceptances(options.config):
        # Lint has a finding for these, and other commands a doubt.
        unknown = [each for seen in views for each in seen.unknown_roles()]
        linted = linted.noting(*unused_acceptances(options.config, [*linted.diagnostics, *unknown]))
    shown = printable(short_path(str(path)))
    if update_baseline:
        Baseline.of(linted.unwaived).write(path)
        message = f"wrote {counted(len(linted.unwaived), 'finding')} to {shown}"
        return replace(linted.noting(Diagnostic(message, code="baseline", severity="note")), findings=[])
    if gone := settings.baseline.gone(linted.unwaived):
        entries = counted(gone, "entry", "entries")
        message = f"nothing here matches {entries} of {shown}; --update-baseline drops what is fixed"
        return linted.noting(Diagnostic(message, code="outdated-baseline", severity="note"))
    return linted


def load_installer(
    user: str,
    groups: Iterable[str] = (),
    rbac: Iterable[str] = (),
    mode: str = DEFAULT_MODE,
    options: Options | None = None,
) -> Installer:
    """`rbac` names the sources that say what the cluster holds before the install."""
    specs = one_or_more(rbac)
    before = view(specs, replace(options or Options(), feature_gates="")) if specs else None
    return Installer(user, one_or_more(groups), before, mode)


def installer_role(specs: Iterable[str] | str, installer: Installer, options: Options | None = None) -> Rbac:
    """The smallest roles, with their bindings, that let the installer apply the sources."""
    seen = view(specs, options)
    if seen.doubts:
        raise RbacgenError.of(seen.doubts)
    context = LintContext(seen, Waivers(seen, LintSettings()), Rbac())
    return installer_rbac(Install(context, replace(installer, groups=())))


def _view(specs: Iterable[str] | str, catalogue: str | None, options: Options) -> View:
    scheme, _, context = (catalogue or "").partition(":")
    if catalogue is not None and scheme != "cluster":
        raise RbacgenError("--catalogue takes cluster or cluster:CONTEXT", "For bundled data, use --release.")
    seen = view(specs, replace(options, keep_problems=not options.skip_invalid))
    if catalogue is None:
        return seen
    from rbacgen.sources.cluster import fetch

    snapshot = fetch(context or None, options.kubeconfig)
    discovery = Source(snapshot.name, Rbac(), release=snapshot.release, discover=snapshot.catalogue)
    return View([*seen.sources, discovery], seen.options)
