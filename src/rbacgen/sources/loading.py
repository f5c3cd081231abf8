"""Load the sources of one command."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rbacgen.errors import Diagnostic, Location, RbacgenError, digest_of
from rbacgen.model.validation import namespace_fault
from rbacgen.sources.builtin import builtin_policy, builtin_release
from rbacgen.sources.gated import in_chosen_setting
from rbacgen.sources.policies import PolicyAt, open_policy, policy_source, refuse_unknown_gates
from rbacgen.sources.read.python import entry_file
from rbacgen.sources.source import Archive, Options, Source
from rbacgen.sources.specs import Spec, anchored, parse_spec
from rbacgen.support.disk import explained
from rbacgen.support.progress import working
from rbacgen.support.text import one_or_more

_OTHER_SPELLINGS = {"policy": "py:PATH", "builtin": "builtin@default", "cluster": "cluster:"}
_HIDE_RBAC = ("unread-rbac", "unread-deployer", "depends-on-cluster")
_WHY_EMPTY = {
    "stdin": "Check that the command before the pipe succeeded.",
    "go": "No +kubebuilder:rbac marker counts here. Name the folder above the controllers.",
    "kustomize": "Name a kustomization that lists the RBAC.",
    "flux": "Name the cluster's folder, which holds its Kustomizations.",
    "argocd": "Name the Applications that deploy the RBAC.",
    "helm": "No values give it any. Check that its templates and dependencies are all there.",
}


def default_specs(specs: Iterable[str] | str | None = (), options: Options | None = None) -> tuple[str, ...]:
    """The sources given or, if there are none, the configuration's `source`, or else `policy`."""
    if given := one_or_more(() if specs is None else specs):
        return given
    config = (options or Options()).config
    if "install" in config.table and not config.install:
        remedy = f"Name one with --install: {', '.join(config.table['install'])}."
        raise RbacgenError("this project's sources are separate installs", remedy, config.place("install"))
    try:
        return tuple(anchored(text, config.root) for text in config.sources) or ("policy",)
    except RbacgenError as error:
        raise error.at(config.place("source")) from None


def load(spec: Iterable[str] | str | None = None, options: Options | None = None) -> Source:
    """One source, by default the project's. Several are taken together, as one."""
    sources = load_all(default_specs(spec, options), options, together=True)
    if len(sources) == 1:
        return sources[0]
    from rbacgen.sources.views import View

    return View(sources, options).as_source()


def load_all(
    specs: Iterable[str], options: Options | None = None, *, layered: bool = False, together: bool = False
) -> list[Source]:
    """`layered`: builtin will lie beneath them, so its gates are known. `together`: some may have no RBAC."""
    options = options or Options()
    parsed = [parse_spec(str(text)) for text in specs]
    for spec in parsed:
        with explained("read", spec.text, "Check its name and permissions."):
            _refuse_ambiguity(spec, options)
    opened = {spec.text: open_policy(spec, options) for spec in parsed if spec.is_python}
    policies = list(opened.values())
    if options.feature_gates and layered and not options.no_builtin:
        releases = [*(each.release for each in policies), options.chosen_release]
        policies.append(PolicyAt(builtin_policy(), builtin_release(next(filter(None, releases), None))))
    others = {spec.text: _other_source(spec, options) for spec in parsed if not spec.is_python}
    refuse_unknown_gates(policies, options, list(others.values()))
    sources = [
        policy_source(spec, opened[spec.text], options) if spec.is_python else others[spec.text]
        for spec in parsed
    ]
    # A diff may start from nothing, as it does for a folder that a change adds.
    from_nothing = len(parsed) > 1 and parsed[0].text == os.devnull
    empty = _empty(sources[1:] if from_nothing else sources, options, together)
    sources = [_noted_as_empty(source) if source in empty else source for source in sources]
    sources = _with_namesakes_doubted(sources)
    if (options.values or options.helm_release) and not any(spec.kind == "helm" for spec in parsed):
        message = "--values and --helm-release apply only to a helm:CHART source"
        sources[0] = sources[0].noting(Diagnostic(message, code="idle-flag", severity="warning"))
    return sources


def _with_namesakes_doubted(sources: list[Source]) -> list[Source]:
    """An archive does not say where it came from, so it cannot stand for the charts of two repositories."""
    first: dict[str, str] = {}

    def doubts(source: Source) -> Iterator[Diagnostic]:
        for each in source.archives:
            if first.setdefault(each.name, each.repository) != each.repository and not each.is_missing:
                message = f"{each.name} stands both for {each.repository} and for {first[each.name]}"
                remedy = "Pull both and compare them, or move to another version with the repository."
                deployer, digest = each.deployer, digest_of(each.repository)
                place = Location(deployer.file, deployer.line)
                yield Diagnostic(message, remedy, place, deployer.name, "unread-deployer", digest=digest)

    return [each.noting(*doubts(each)) if each.archives else each for each in sources]


def archives_of(text: str, options: Options) -> tuple[Archive, ...]:
    """The charts from elsewhere that a source deploys, even if it holds no RBAC."""
    return _other_source(parse_spec(text), options).archives


def _other_source(spec: Spec, options: Options) -> Source:
    if fault := namespace_fault(options.default_namespace):
        raise RbacgenError(f"--default-namespace: {fault[0]}", fault[1])
    if spec.revision and spec.kind != "git":
        from rbacgen.sources.revisions import source_at_revision

        return source_at_revision(spec, options, _other_source)
    with working(f"Reading {spec.text}"), explained("read", spec.text, "Check its name and permissions."):
        if spec.kind == "helm":
            from rbacgen.sources.helm import helm_source

            return in_chosen_setting(helm_source(spec, options), spec, options)
        if spec.kind in ("flux", "argocd"):
            from rbacgen.sources.gitops import gitops_source

            return gitops_source(spec, options)
        from rbacgen.sources.manifests import manifest_source

        return manifest_source(spec, options)


def _refuse_ambiguity(spec: Spec, options: Options) -> None:
    word = spec.text
    if word not in _OTHER_SPELLINGS or not Path(word).is_dir():
        return
    config = options.config if word == "policy" else None
    if config and entry_file(config.policy) == entry_file(Path(word)) is not None:
        return
    from rbacgen.sources.read.files import manifest_paths

    if any(manifest_paths(Path(word))):
        other = "policy@default" if config and config.file else _OTHER_SPELLINGS[word]
        raise RbacgenError(
            f"{word} is a kind of source, and also a folder of manifests here",
            f"Write ./{word} for the folder, or {other} for the other.",
        )


def _empty(sources: list[Source], options: Options, together: bool) -> list[Source]:
    """The sources with no RBAC. One may stand beside others that have some, if it had anything to read."""
    empty = [
        source
        for source in sources
        if not (
            source.policy
            or source.declared
            or source.conditional.memberships
            or any(each.code in _HIDE_RBAC for each in source.doubts)
            or (source.problems and options.keep_problems)
        )
    ]
    for source in empty:
        if not (together and len(empty) < len(sources) and source.had_input):
            what = "valid roles" if source.problems else "roles"
            message, remedy = f"it holds no {what}, bindings or accounts", _remedy_for_empty(source)
            raise RbacgenError.of([Diagnostic(message, remedy, Location(source.name), code="empty-source")])
    return empty


def _remedy_for_empty(source: Source) -> str:
    spec = parse_spec(source.name)
    path = Path(spec.location)
    if spec.kind in _WHY_EMPTY:
        return _WHY_EMPTY[spec.kind]
    usual = "Check the path. In a folder, only .yaml, .yml and .json files are read."
    if spec.kind == "git":
        return f"{usual} For a Python policy, write git:{spec.revision}:py:{spec.location}."
    if entry_file(path):
        return f"A path never runs Python. For the policy there, write py:{path}."
    if (path / "Chart.yaml").is_file():
        return f"A path runs nothing. For the chart there, write helm:{path}."
    if (path / "kustomization.yaml").is_file():
        return f"A path runs nothing. For the kustomization there, write kustomize:{path}."
    return f"{usual} For the markers in Go code, write go:{path}." if any(path.glob("**/*.go")) else usual


def _noted_as_empty(source: Source) -> Source:
    if source.resources or source.conditional.facts:
        return source
    message = f"{source.name} holds no roles, bindings or accounts"
    return source.noting(Diagnostic(message, code="empty-source", severity="note"))
