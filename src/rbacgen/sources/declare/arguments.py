"""Checks on the arguments of declarations, and `when`, which makes some of them conditional."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.objects import Pairs, pairs
from rbacgen.model.origin import Origin, Waiver, caller
from rbacgen.model.validation import Fault

# Conditions are walked recursively, and Python's stack is finite.
MAX_CONDITION_DEPTH = 150

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, slots=True)
class When(Generic[T_co]):
    """Values that count only while a condition holds."""

    condition: Condition
    values: tuple[T_co | When[T_co], ...]


def when(condition: Condition, *values: T_co | When[T_co]) -> When[T_co]:
    """Make verbs, resources, names, subjects, rules or whole declarations conditional."""
    checked_condition(condition)
    if not values:
        raise mistake("when(...) has a condition and nothing for it to govern", 'Write when(GATE, "watch").')
    return When(condition, values)


class Verbatim(str):
    """A verb, group or resource that is meant just as it is spelt, though it holds a comma."""

    __slots__ = ()


def mistake(message: str, remedy: str) -> RbacgenError:
    """An error at the line that is declaring something now."""
    return RbacgenError(message, remedy, caller())


def refuse(fault: Fault | None) -> None:
    if fault:
        raise mistake(*fault)


def checked_condition(value: object) -> Condition:
    if not isinstance(value, Condition):
        raise mistake(
            f"{value!r} is not a condition",
            "Pass a Gate object (not its name), since(...), until(...), or several joined by &, | and ~.",
        )
    level = value.operands
    for _ in range(MAX_CONDITION_DEPTH):
        if not level:
            return value
        level = tuple({id(part): part for each in level for part in each.operands}.values())
    raise mistake(
        f"the condition is nested more than {MAX_CONDITION_DEPTH} levels deep",
        "Flatten it: a run of & alone, or of | alone, is one level however long it is.",
    )


def checked_text(value: object, what: str) -> str:
    if isinstance(value, list | tuple | set | frozenset):
        raise mistake(
            f"{what} must be a string, not a {type(value).__name__}", "Unpack it with *, as in *READ."
        )
    if not isinstance(value, str):
        raise mistake(f"{what} must be a string, not {value!r}", "Put it in quotes.")
    if not value.isascii() and any("\ud800" <= char <= "\udfff" for char in value):
        raise mistake(f"{what} holds half of a surrogate pair", r"Write such a character as \U0001F600.")
    # The value of a string enum, and not its class, is what gets written.
    return value if type(value) is str else str.__str__(value)


def checked_list(value: object, parameter: str) -> tuple[object, ...]:
    if not isinstance(value, list | tuple):
        example = repr(value) if isinstance(value, str) else "..."
        raise mistake(
            f"{parameter}= takes a list, not a {type(value).__name__}", f"Write {parameter}=[{example}]."
        )
    return tuple(value)


def checked_texts(value: object, parameter: str) -> tuple[str, ...]:
    return tuple(checked_text(each, f"each of {parameter}=") for each in checked_list(value, parameter))


def checked_pairs(value: object, parameter: str) -> Pairs:
    if value is None:
        return ()
    if not isinstance(value, Mapping):
        raise mistake(f"{parameter}= takes a dict", f'Write {parameter}={{"key": "value"}}.')
    return pairs(
        {
            checked_text(key, f"a key of {parameter}="): checked_text(text, f"the value of {key}")
            for key, text in value.items()
        }
    )


def checked_reason(reason: object) -> str:
    text = checked_text(reason, "a reason").strip()
    if not text:
        raise mistake("the reason is empty", "Say why, for the next reader.")
    return text


def with_waiver(origin: Origin, check: str, reason: str) -> Origin:
    here = caller()
    waiver = Waiver(checked_text(check, "the name of a check"), checked_reason(reason), here.file, here.line)
    return origin._replace(waivers=(*origin.waivers, waiver))


def flatten(values: Iterable[object], condition: Condition = ALWAYS) -> Iterator[tuple[object, Condition]]:
    """Each value, with the conditions of every `when` around it."""
    for value in values:
        if isinstance(value, When):
            yield from flatten(value.values, condition & value.condition)
        else:
            yield value, condition
