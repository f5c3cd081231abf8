"""A program's requests against what its account holds, in one setting or in all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rbacgen.analyses.needs.holder import Holder
from rbacgen.analyses.needs.programs import Program, declared_calls
from rbacgen.analyses.needs.reach import Reach, Step
from rbacgen.analyses.needs.requests import UNKNOWN_ROLE, Need, Unresolved, read_requests
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.condition_text import parse_condition
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, constant, substitute
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Key
from rbacgen.model.origin import Origin
from rbacgen.model.settings import by_any_name
from rbacgen.model.space import Confirmation, Witness
from rbacgen.sources.source import Options
from rbacgen.sources.views import View
from rbacgen.support.text import did_you_mean, listed

_ONLY_BY_NAME = "the role allows {} only by name, and this name is only known at run time"


class Missing(NamedTuple):
    need: Need
    way: Sequence[Step]
    witness: Witness | None = None
    """A smallest setting that lacks it, if all settings were asked about."""
    setting: str = ""
    """The same as flags. Empty if every setting lacks it."""
    confirmation: Confirmation | None = None
    is_held_elsewhere: bool = False
    granted_when: Condition = NEVER
    """In which other settings it is granted."""


class Unused(NamedTuple):
    permission: Permission
    role: Key
    origin: Origin


@dataclass(frozen=True)
class Compared:
    program: Program
    needs: Sequence[Need]
    unresolved: Sequence[Unresolved]
    missing: Sequence[Missing] = ()
    unused: Sequence[Unused] = ()
    diagnostics: Sequence[Diagnostic] = ()
    form: str = ""
    """How its rules are written: `marker`, `python` or `yaml`. Empty if there was nothing to compare with."""
    assumptions: Sequence[str] = ()

    @property
    def calls(self) -> int:
        return len({each.place for each in self.needs} | {each.place for each in self.unresolved})


def compare(
    program: Program, view: View | None, options: Options, *, all_settings: bool = False, unused: bool = False
) -> Compared:
    rules = [rule for role in view.own_conditional.roles for rule in role.rules] if view else []
    granted = {(group, name) for rule in rules for group in rule.groups for name in rule.resources}
    catalogue = (view or View((), options)).catalogue
    requests = read_requests(program.folder, catalogue, granted, declared_calls(options.config))
    condition = _conditions(program, view, all_settings)
    only_when = {part: condition(text) for part, text in program.only_when.items()}
    reach = Reach(requests, only_when, program.through)
    for part, remedy in reach.unknown(program.through).items():
        raise RbacgenError(f"{program.name} reaches no {part}", remedy, program.place)
    unknown = reach.unknown(only_when).items()
    notes = [Diagnostic(f"{program.name} has no part {e}", remedy, program.place) for e, remedy in unknown]
    notes = [each._replace(code="unused-condition", severity="warning") for each in notes]
    needs = [each for each in requests.needs if reach.when(each) is not NEVER]
    unresolved = [each for each in requests.unresolved if reach.when(each) is not NEVER]
    if view is None:
        return Compared(program, needs, unresolved, diagnostics=notes)
    grants = view.grants if all_settings else view.authorizer.table
    holder, space = Holder(grants, program.runs_as, requests.reconciled), grants.space
    _refuse_stranger(program, holder)
    runs = condition(program.when) & holder.runs if all_settings else ALWAYS
    if not space.possible(runs):
        raise RbacgenError(f"{program.name} runs in no setting", "Correct its `when`.", program.place)
    # Who may escalate can write any role, and who may bind can bind it, whatever is in it.
    matters = {"built-roles": runs & ~holder.may_escalate, "bound-roles": runs & ~holder.may_bind}
    unresolved = [e for e in unresolved if space.possible(matters.get(e.feature, runs) & reach.when(e))]
    missing = []
    for need in needs:
        asked = runs & reach.when(need)
        if "ClusterRole" not in requests.built and space.possible(asked & holder.binds_unknown(need)):
            unresolved.append(Unresolved(need.place, UNKNOWN_ROLE, feature=need.feature))
        lacking = asked & ~holder.when_allows(need)
        if need.may_be_named and space.possible(lacking):
            by_name = holder.when_allows(need, by_any_name=True)
            if need.feature != "leader-election" and space.possible(lacking & by_name):
                unresolved.append(Unresolved(need.place, _ONLY_BY_NAME.format(need.permission)))
            lacking &= ~by_name
        if space.possible(lacking):
            missing.append(_explained(need, lacking, holder, reach))
    if missing or unused:
        notes += view.unknown_roles(lambda bound: program.runs_as in (None, bound.subject))
    left = [Unused(*each) for each in holder.unused(needs)] if unused else []
    assumed = [f"{each.name} is on" for each in holder.switches]
    unresolved = list(dict.fromkeys(unresolved))
    return Compared(program, needs, unresolved, missing, left, notes, _form(holder), assumed)


def _explained(need: Need, lacking: Condition, holder: Holder, reach: Reach) -> Missing:
    space = holder.grants.space
    witness, confirmation = space.confirmed(lacking) or (Witness(None, {}), None)
    elsewhere = witness.holds(holder.when_allows(need._replace(scope="unknown")))
    found = Missing(need, reach.way(need, witness.holds), is_held_elsewhere=elsewhere)
    if not space.varies:
        return found
    setting = space.in_words(witness) if space.possible(~lacking) else ""
    granted = substitute(holder.when_allows(need), lambda atom: ALWAYS if atom in holder.switches else atom)
    return found._replace(
        witness=witness, setting=setting, confirmation=confirmation, granted_when=space.simplified(granted)
    )


def _conditions(program: Program, view: View | None, all_settings: bool) -> Callable[[str | bool], Condition]:
    def condition(text: str | bool) -> Condition:
        if isinstance(text, bool) or view is None:
            return constant(text is not False)
        space = view.conditional.space
        gates = by_any_name(reversed(space.gates))
        if all_settings:
            return parse_condition(text, gates, program.place, space.untested)
        setting = view.as_source().setting
        try:
            return constant(not setting or setting.holds(parse_condition(text, gates, program.place)))
        except RbacgenError:
            # This source may not be the one whose options the condition is about.
            return ALWAYS

    return condition


def _refuse_stranger(program: Program, holder: Holder) -> None:
    rbac, key = holder.grants.rbac, program.runs_as
    known = {*holder.grants.subjects, *(e.key for e in rbac), *(e.account for e in rbac.workloads)}
    if key and key not in known:
        own = sorted(str(each) for each in known if each.kind == key.kind and each.namespace != "kube-system")
        remedy = f"It has {listed(own, 5)}." if own else "Name one that it binds."
        raise RbacgenError(
            f"the source does not mention {key}", did_you_mean(str(key), own, remedy), program.place
        )


def _form(holder: Holder) -> str:
    roles = (each for key in holder.roles for each in holder.grants.rbac.versions(key))
    files = {each.origin.file.rpartition(".")[2] for each in roles if not each.origin.is_builtin}
    return "python" if "py" in files else "marker" if "go" in files else "yaml"
