"""Read the roles and the CRDs that a policy derives its rules from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rbacgen.access.grants import Grants
from rbacgen.catalogue import Resource
from rbacgen.config import find_project
from rbacgen.errors import Diagnostic, Location, RbacgenError, where
from rbacgen.model.objects import Key, Role, Rule
from rbacgen.model.origin import Origin, caller, calling_frame
from rbacgen.model.rbac import Rbac
from rbacgen.sources.builtin import builtin_rbac
from rbacgen.sources.declare.arguments import mistake
from rbacgen.sources.declare.spelling import Table, add, borrowed, compact, rows_of
from rbacgen.sources.loading import load_all
from rbacgen.sources.read.files import files_at
from rbacgen.sources.read.manifests import read_files
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec, parse_spec
from rbacgen.sources.views import View
from rbacgen.support.text import did_you_mean

_MOST_LISTED = 8
_being_read: set[tuple[Path, str]] = set()


def defined_resources(path: str) -> Sequence[Resource]:
    """What the CRDs in a file or a folder define."""
    found = start_of(path) / path
    if not found.exists():
        raise mistake(
            f"crds: there is no {path} in {start_of(path)}", "A path starts at the project's folder."
        )
    with errors_at(caller()):
        reading = read_files(files_at(found))
        if unread := [*reading.problems, *filter(_hides_a_crd, reading.notes)]:
            raise RbacgenError.of(each._replace(severity="error") for each in unread)
    if not reading.resources:
        raise mistake(
            f"crds: {path} holds no CustomResourceDefinition",
            "Name files or folders of CRDs, each with its group, scope, plural, kind and a served version.",
        )
    return reading.resources


def _hides_a_crd(note: Diagnostic) -> bool:
    return note.code in ("skipped-file", "incomplete-crd", "unread-rbac", "unrendered-template")


def role_rules(texts: Sequence[str], name: str, namespace: str | None) -> tuple[list[Rule], list[Resource]]:
    """What a role grants in all its sources' settings, and what the CRDs among those sources define."""
    with errors_at(caller()):
        sources = [_loaded(parse_spec(text)) for text in texts]
        view = View(sources, Options(no_builtin=True))
        rbac = view.own_conditional
    key = _role_key(rbac, name, namespace, " and ".join(texts))
    is_aggregated = any(isinstance(role, Role) and role.selectors for role in rbac.versions(key))
    doubts = [doubt for source in sources for doubt in source.doubts]
    # What was not read may feed an aggregated role.
    if doubts and is_aggregated:
        with errors_at(caller()):
            raise RbacgenError.of(doubt._replace(severity="error") for doubt in doubts)
    origin = caller()._replace(
        bundled=all(source.holds_builtin for source in sources),
        notes=(*doubts, *(_notes_on_roles(rbac, key) if namespace is None else ())),
    )
    if is_aggregated and not any(source.holds_builtin for source in sources):
        rbac = rbac.on_top_of(builtin_rbac())
    table: Table = {}
    for rule, condition, _ in Grants(rbac).of_role(key):
        add(table, rows_of(rule, borrowed(condition)))
    return compact(table, origin), [resource for source in sources for resource in source.resources]


def _loaded(spec: Spec) -> Source:
    """With an @ in its name it is that one setting. Otherwise it keeps its conditions."""
    if spec.kind == "stdin":
        raise RbacgenError("a policy cannot read stdin", "Put the role in a file.")
    start = start_of(spec.location)
    if (start, spec.text) in _being_read:
        raise RbacgenError(
            f"{spec.text} takes rules from itself", "Pass the role that it declares: rules_of(ROLE)."
        )
    _being_read.add((start, spec.text))
    try:
        with chdir(start):
            (source,) = load_all([spec.text], Options(project=start))
    finally:
        _being_read.remove((start, spec.text))
    is_one_setting = spec.release or spec.profile or spec.gates
    return replace(source, conditional=source.rbac, policy=None, setting=None) if is_one_setting else source


def _role_key(rbac: Rbac, name: str, namespace: str | None, source: str) -> Key:
    wanted = Key("Role" if namespace else "ClusterRole", namespace or "", name)
    if rbac.versions(wanted):
        return wanted
    keys = sorted({role.key for role in rbac.roles})
    namesakes = [key for key in keys if key.name == name]
    if len(namesakes) == 1 and namespace is None:
        return namesakes[0]
    if namesakes:
        remedy = f"It has {', '.join(map(str, namesakes[:_MOST_LISTED]))}. namespace= chooses a Role."
    else:
        names = sorted({key.name for key in keys})
        few = (
            f"It has {', '.join(names)}." if 0 < len(names) <= _MOST_LISTED else "Check the name and source=."
        )
        remedy = did_you_mean(name, names, few)
    raise mistake(f"{source} has no {wanted}", remedy)


def _notes_on_roles(rbac: Rbac, chosen: Key) -> Iterator[Diagnostic]:
    """Markers with `namespace=` give Roles of the same name, which must not be lost or widened unseen."""
    for key in sorted({role.key for role in rbac.roles if role.name == chosen.name and role.namespace}):
        if key == chosen:
            message = f"these are the rules of {key}, but they hold wherever they are listed"
            remedy = (
                f'Add namespace="{key.namespace}" to say so. In a controller, limit them with .within(...).'
            )
        else:
            message = f"the source also has {key}, whose rules are not among these"
            remedy = f'Take them with namespace="{key.namespace}", and say namespace="" for the ClusterRole.'
        yield Diagnostic(message, remedy, Location(*caller()[:2]), code="namespaced-role", severity="note")


def start_of(path: str) -> Path:
    """The folder of the project that is declaring, so that it does not matter where a command runs."""
    if not (module := calling_frame().f_globals.get("__file__")):
        return Path.cwd()
    folder = Path(module).absolute().parent
    with suppress(RbacgenError):
        root = find_project(folder).root
        if (root / path).exists() or root == folder or (folder / "__init__.py").is_file():
            return root
    # A module that belongs to no project.
    while (folder / "__init__.py").is_file() and folder.parent != folder:
        folder = folder.parent
    return folder if (folder / path).exists() else Path.cwd()


@contextmanager
def errors_at(here: Origin) -> Iterator[None]:
    """An error keeps its own place in its message."""
    try:
        yield
    except RbacgenError as error:
        raise RbacgenError.of(
            each._replace(message=f"{where(each.place)}: {each.message}", place=here)
            if each.place and where(each.place) != where(here)
            else each._replace(place=here)
            for each in error.problems
        ) from None
