"""Files, stdin, git and clusters as sources. None of them runs any Python."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from rbacgen.errors import Diagnostic, Location, RbacgenError, digest_of
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.model.space import SettingSpace
from rbacgen.sources.builtin import builtin_rbac, holds_builtin
from rbacgen.sources.gated import in_chosen_setting
from rbacgen.sources.layers import layered_cluster
from rbacgen.sources.read.deployers import UNREAD_DEPLOYER, is_plan
from rbacgen.sources.read.files import files_at
from rbacgen.sources.read.manifests import TOLERATED, File, Reader, Reading
from rbacgen.sources.read.unrendered import chart_fault
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.disk import STDIN_NAME, read_stream, stdin
from rbacgen.support.text import did_you_mean

_IN_EVERY_CLUSTER = ("cluster-admin", "system:node")


def manifest_source(spec: Spec, options: Options) -> Source:
    if spec.kind in ("kustomize", "go"):
        return source_of(spec, _built(spec, options), options)
    if spec.kind != "cluster":
        files = iter(_files(spec))
        first = list(islice(files, 1))
        had_input = any(file.data or spec.kind != "stdin" for file in first)
        reader, plans, unparsable = Reader(options.default_namespace), [], []
        for file in chain(first, files):
            if is_plan(file.data):
                plans.append(file)
            else:
                unparsable += reader.add_file(file)
        if plans and not unparsable:
            from rbacgen.sources.gitops import terraform_source

            return terraform_source(spec, options, plans, reader)
        reading = reader.reading(unparsable)
        return replace(source_of(spec, reading, options), had_input=had_input)
    from rbacgen.sources.cluster import fetch

    cluster = fetch(spec.location or None, options.kubeconfig)
    source = source_of(spec, cluster.read(), options)
    return replace(source, release=cluster.release, discover=cluster.catalogue)


def pass_over(problems: Sequence[Diagnostic], options: Options) -> list[Diagnostic]:
    """Stop at the problems, unless the options say to go on. Returns a doubt for each that is skipped."""
    if not problems or options.keep_problems:
        return []
    if not options.skip_invalid:
        last = problems[-1]
        advice = f"{last.remedy}\n--skip-invalid goes on past such objects.".lstrip()
        raise RbacgenError.of([*problems[:-1], last._replace(remedy=advice)])
    return [
        each._replace(message=f"skipped: {each.message}", code="skipped-object", accepted="--skip-invalid")
        for each in problems
    ]


def source_of(spec: Spec, reading: Reading, options: Options) -> Source:
    """Stops at the reading's problems, unless the options say to go on."""
    problems, said = list(reading.problems), []
    for note in reading.notes:
        if options.keep_problems and note.code in TOLERATED:
            problems.append(note._replace(severity="error"))
        else:
            said.append(note)
    said += pass_over(reading.problems, options)
    rbac = Rbac(reading.objects, SettingSpace(reading.gates), reading.facts)
    is_whole = spec.kind == "cluster" or holds_builtin(rbac)
    if is_whole:
        # A cluster holds what its deployers have made.
        running = {("unread-rbac", str(each.key)) for each in rbac.workloads if each.form == "pods"}
        said = [
            each for each in said if each.code != UNREAD_DEPLOYER and (each.code, each.object) not in running
        ]
    said += _left_out_of_a_dump(spec, rbac)
    source = Source(
        spec.text,
        layered_cluster(rbac, builtin_rbac()) if is_whole else rbac,
        setting=rbac.space.setting(None, {}) if reading.gates else None,
        release=spec.release or options.chosen_release,
        holds_builtin=is_whole,
        problems=tuple(problems),
        resources=tuple(reading.resources),
        diagnostics=tuple(said),
        from_markers=spec.kind == "go",
    )
    return in_chosen_setting(source, spec, options) if reading.gates else source


def _left_out_of_a_dump(spec: Spec, rbac: Rbac) -> Iterator[Diagnostic]:
    """Every cluster has roles and bindings of both kinds, some of them in kube-system."""
    if spec.kind == "cluster" or not all(Key("ClusterRole", "", e) in rbac for e in _IN_EVERY_CLUSTER):
        return
    present = {(key.kind, key.namespace) for key in rbac.object_keys}
    for kind, namespace in (
        ("ClusterRoleBinding", ""),
        ("Role", "kube-system"),
        ("RoleBinding", "kube-system"),
    ):
        if (kind, namespace) not in present:
            lacking = f"{kind} of {namespace}" if namespace else kind
            message = f"it has a cluster's built-in roles and no {lacking}, so it may lack others"
            yield Diagnostic(message, "", Location(spec.text), code="partial-dump", digest=digest_of(message))


def _built(spec: Spec, options: Options) -> Reading:
    path = Path(spec.location)
    if not path.exists():
        raise RbacgenError("there is no such file or folder", "Check the path.", Location(spec.location))
    if spec.kind == "go":
        from rbacgen.sources.read.go import read_markers

        return read_markers(path, options.role_name)
    from rbacgen.sources.read.kustomize import read_kustomization

    return read_kustomization(path, options.default_namespace)


def _files(spec: Spec) -> Iterable[File]:
    if spec.kind == "stdin":
        if (stream := stdin()).isatty():
            raise RbacgenError("nothing is piped into -", "Pipe manifests in, or give a path.")
        return [File(STDIN_NAME, read_stream(stream, STDIN_NAME))]
    if spec.kind == "git":
        from rbacgen.sources.read.git import files_in_git

        return files_in_git(spec.revision, spec.location)
    path = Path(spec.location)
    if path.suffix == ".py":
        raise RbacgenError("a path never runs Python", f"To run it, write py:{path}.", Location(spec.text))
    if path.suffix == ".tgz" and path.is_file():
        raise RbacgenError.of([chart_fault(spec.location)])
    if path.suffix == ".go" and path.is_file():
        raise RbacgenError("this is Go code", f"For its markers, write go:{path}.", Location(spec.text))
    if not (path.exists() or path.is_symlink()):
        otherwise = (
            "A source is a path, -, policy, py:PATH, builtin, helm:CHART, kustomize:DIR, go:DIR, "
            "flux:DIR, argocd:PATH, git:REV:SOURCE or cluster."
        )
        word = spec.text.partition("@")[0]
        if word and Path(word).exists():
            otherwise = f"After @, manifests take only a release, as in {word}@1.34 or {word}@latest."
        remedy = did_you_mean(word, ("policy", "builtin", "cluster"), otherwise)
        raise RbacgenError("there is no such file or folder", remedy, Location(spec.text))
    return files_at(path)
