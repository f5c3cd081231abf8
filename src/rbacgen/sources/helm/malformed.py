"""The settings in which a document that is not otherwise read may be no YAML."""

from __future__ import annotations

from collections.abc import Iterator

import yaml

from rbacgen.errors import Diagnostic, Location, digest_of
from rbacgen.model.value_tests import STAND_IN
from rbacgen.sources.helm.documents import is_unread
from rbacgen.sources.helm.lines import GAP, Line, documents_in, lines_of
from rbacgen.sources.helm.logic import TRUE, When
from rbacgen.sources.helm.model import Model

_MOST_TRIES = 16


def malformed(model: Model) -> Iterator[tuple[When, Diagnostic]]:
    """Each line is tried in one setting, so a fault that takes two options together may be missed."""
    logic = model.logic
    lines = (lines_of(model.terms, text, Location(helper.file, 1)) for _, helper, text in model.texts)
    for whole in filter(is_unread, (document for each in lines for document in documents_in(each))):
        document = [e for e in whole if not (e.lost or GAP in e.text or e.text.lstrip().startswith(STAND_IN))]
        pending = [e for e in dict.fromkeys(each.when for each in document) if not logic.holds(e, {})]
        pending = [each for each in pending if _takes_only_booleans(model, each)]
        for _ in range(_MOST_TRIES):
            chosen, wanted = TRUE, []
            for each in pending:
                if (both := chosen & each).satisfiable():
                    chosen = logic.cube(both, logic.near_default(both))
                    wanted.append(each)
            if not wanted:
                break
            pending = [each for each in pending if each not in wanted]
            if _fault(model, document, chosen):
                faults = ((w, _fault(model, document, w)) for w in (*map(model.accepted, wanted), chosen))
                yield next((when, said) for when, said in faults if said)
                break


def _takes_only_booleans(model: Model, when: When) -> bool:
    """What odd strings and nulls do to other documents than RBAC is not for us to judge."""
    changed = map(model.logic.atom, model.logic.near_default(when))
    return all(map(model.is_of_boolean, changed))


def _fault(model: Model, document: list[Line], when: When) -> Diagnostic | None:
    point = model.logic.near_default(when)
    lines = [each for each in document if model.logic.holds(each.when, point)]
    try:
        for _ in yaml.parse("\n".join(each.text for each in lines), yaml.CSafeLoader):
            pass
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = lines[min(mark.line if mark else 0, len(lines) - 1)]
        message, remedy = f"it renders no valid YAML: {problem}", "Look at the indentation and the trimming."
        return Diagnostic(message, remedy, line.place, code="invalid-object", digest=digest_of(line.text))
    return None
