"""The end of every command: print its result, and exit with its code."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

from rbacgen.outputs.results.streams import emit, json_text, note, streams_are_one
from rbacgen.outputs.results.words import by_code
from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rbacgen.errors import Diagnostic
    from rbacgen.result import Result

_MOST_ACCEPTED = 5


def finish(
    result: Result,
    output_format: str,
    text: Callable[[], str],
    *,
    lists_doubts: bool = False,
    closing: Iterable[str] = (),
    hidden: Collection[Diagnostic] = (),
    **json_options: Any,
) -> None:
    """`text` gives any format but JSON. `closing` are last lines for stderr.

    If the text `lists_doubts`, they are not told a second time in the same place. Nor are the
    `hidden` diagnostics, which the text has counted.
    """
    is_json = output_format == "json"
    output = json_text(result.as_json(**json_options)) if is_json else text()
    is_told = lists_doubts and not is_json and streams_are_one()
    said = (each for each in result.diagnostics if not (each.accepted or (is_told and each.is_doubt)))
    for line in dict.fromkeys(by_code(each for each in said if each not in hidden)):
        note(line)
    for each in result.accepted[:_MOST_ACCEPTED]:
        note(f"accepted: {each.brief}: {printable(each.accepted)}")
    if (more := len(result.accepted) - _MOST_ACCEPTED) > 0:
        note(f"accepted: {more:,} more, which --format json lists")
    emit(output)
    for line in closing:
        note(line)
    if result.exit_code:
        raise SystemExit(result.exit_code)
