"""`needs_of`: a program's requests as the rules of a Python policy."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from rbacgen.model.conditions import NEVER, Condition, any_of, constant
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Rule
from rbacgen.model.origin import caller
from rbacgen.sources.declare.arguments import checked_condition, mistake
from rbacgen.sources.declare.rules import OWN, Allow, Own, Rules
from rbacgen.support.text import one_or_more


def needs_of(
    folder: str | os.PathLike[str],
    *,
    only_when: Mapping[str, Condition | bool] | None = None,
    through: Iterable[str] | str = (),
    scoped: bool = False,
) -> Rules:
    """The rules that allow what the Go code in a folder requests. A call that is unresolved is a doubt.

    `only_when` and `through` are as in `[[program]]`. With `scoped`, which is for a `Controller`, a request
    is allowed only in the namespace that the code shows, and the leader's lock only in the controller's own.
    """
    from rbacgen.analyses.needs.programs import declared_calls
    from rbacgen.analyses.needs.reach import Reach
    from rbacgen.analyses.needs.requests import read_requests
    from rbacgen.catalogue import bundled
    from rbacgen.config import load_config
    from rbacgen.sources.derive.reading import defined_resources, errors_at, start_of

    here, path, entries = caller(), os.fspath(folder), one_or_more(through)
    given = (only_when or {}).items()
    conditions = {k: constant(v) if isinstance(v, bool) else checked_condition(v) for k, v in given}
    config = load_config(start_of(path))
    custom = [resource for each in config.crds for resource in defined_resources(str(each))]
    with errors_at(here):
        catalogue = bundled().with_resources(custom)
        requests = read_requests(config.root / path, catalogue, (), declared_calls(config))
    reach = Reach(requests, conditions, entries)
    for part, remedy in reach.unknown([*conditions, *entries]).items():
        raise mistake(f"{path} has no part {part}", remedy)
    ways: dict[tuple[Permission, str | Own], list[Condition]] = {}
    for need in requests.needs:
        is_own = need.feature == "leader-election" and need.scope == "unknown"
        namespace = (OWN if is_own else need.namespace) if scoped else ""
        ways.setdefault((need.permission, namespace), []).append(reach.when(need))
    verbs: dict[tuple[Permission, str | Own, Condition], list[str]] = {}
    # The order of the rules must not follow that of the calls, or moving one would change the fixtures.
    for (permission, namespace), each in sorted(ways.items(), key=lambda e: (e[0][0].target, str(e[0]))):
        if (condition := any_of(sorted(set(each), key=str))) is not NEVER:
            verbs.setdefault((permission._replace(verb=""), namespace, condition), []).append(permission.verb)
    doubts = tuple(each.as_doubt() for each in requests.unresolved if reach.when(each) is not NEVER)
    if not verbs:
        raise mistake(f"{path} makes no request that can be resolved", f"See: rbacgen needs {path}")
    rules = []
    for (permission, namespace, condition), listed in verbs.items():
        one, origin = permission.as_rule(), here._replace(condition=condition, notes=doubts)
        rule = Rule(tuple(listed), one.groups, one.resources, one.names, one.urls, origin)
        rules.append(Allow(rule, (namespace,) if namespace else ()))
    return Rules(tuple(rules))
