"""Conditions on gates and releases, kept as data so that they can be proved and translated."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NoReturn

from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release


class Condition:
    """Something that holds or not, depending on the release and the gates."""

    __slots__ = ()

    def __and__(self, other: Condition) -> Condition:
        return self if other is ALWAYS else all_of((self, _operand(other)))

    def __or__(self, other: Condition) -> Condition:
        return any_of((self, _operand(other)))

    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> Condition:
        return Not(self)

    def __bool__(self) -> NoReturn:
        raise _mistake(
            f"the condition {self} has no truth value while the policy is being declared",
            "Instead of `if`, write .when(CONDITION) on a rule, role, binding or controller, or "
            "when(CONDITION, ...) around single entries. Instead of and, or, not, write &, |, ~.",
        )

    @property
    def operands(self) -> tuple[Condition, ...]:
        """The conditions that this one is made of."""
        return ()

    def negated(self) -> str:
        """Its opposite as text."""
        return f"~{_enclosed(self)}"


def _operand(value: object) -> Condition:
    if not isinstance(value, Condition):
        raise _mistake(f"{value!r} is not a condition", "Combine Gate objects, since(...) and until(...).")
    return value


def _mistake(message: str, remedy: str) -> RbacgenError:
    # An origin holds a condition, so its module imports this one.
    from rbacgen.model.origin import caller

    return RbacgenError(message, remedy, caller())


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Condition):
    """`ALWAYS` or `NEVER`. There are no others, so they are compared with `is`."""

    value: bool

    def __invert__(self) -> Condition:
        return NEVER if self.value else ALWAYS

    def __str__(self) -> str:
        return "always" if self.value else "never"


ALWAYS = Constant(True)
NEVER = Constant(False)


@dataclass(frozen=True, slots=True)
class Since(Condition):
    """Holds in `release` and later."""

    release: Release

    def __str__(self) -> str:
        return f'since("{self.release}")'

    def negated(self) -> str:
        return f'until("{self.release}")'


@dataclass(frozen=True, slots=True)
class Not(Condition):
    operand: Condition

    @property
    def operands(self) -> tuple[Condition, ...]:
        return (self.operand,)

    def __invert__(self) -> Condition:
        return self.operand

    def __str__(self) -> str:
        return self.operand.negated()


@dataclass(frozen=True, slots=True)
class _Junction(Condition):
    terms: tuple[Condition, ...]
    _hash: int = field(init=False, repr=False, compare=False)
    """Kept, as hashing would otherwise walk each shared part again and again."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((type(self), self.terms)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def operands(self) -> tuple[Condition, ...]:
        return self.terms


class And(_Junction):
    __slots__ = ()

    def __str__(self) -> str:
        return " & ".join(map(_enclosed, self.terms))


class Or(_Junction):
    __slots__ = ()

    def __str__(self) -> str:
        return " | ".join(map(_enclosed, self.terms))


def _enclosed(condition: Condition) -> str:
    return f"({condition})" if isinstance(condition, And | Or) else str(condition)


def all_of(conditions: Iterable[Condition]) -> Condition:
    return _join(conditions, And, ALWAYS, NEVER)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return _join(conditions, Or, NEVER, ALWAYS)


def _join(
    conditions: Iterable[Condition], kind: type[And] | type[Or], neutral: Condition, decisive: Condition
) -> Condition:
    # Repeats are found by identity, as comparing would walk each shared part again and again.
    terms: dict[int, Condition] = {}
    for condition in conditions:
        if condition is decisive:
            return decisive
        if isinstance(condition, kind):
            terms.update((id(term), term) for term in condition.terms)
        elif condition is not neutral:
            terms[id(condition)] = condition
    if len(terms) > 1:
        return kind(tuple(terms.values()))
    return next(iter(terms.values()), neutral)


def atoms(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """The gates and release bounds that the conditions mention."""
    seen: dict[int, Condition] = {}
    pending = list(conditions)
    while pending:
        condition = pending.pop()
        if id(condition) in seen or isinstance(condition, Constant):
            continue
        seen[id(condition)] = condition
        if condition.operands:
            pending.extend(condition.operands)
        else:
            yield condition


def substitute(condition: Condition, replace: Callable[[Condition], Condition]) -> Condition:
    """Replace each gate and release bound, and fold the constants that result."""
    done: dict[int, Condition] = {}

    def visit(part: Condition) -> Condition:
        if id(part) not in done:
            match part:
                case Constant():
                    done[id(part)] = part
                case Not(operand):
                    done[id(part)] = ~visit(operand)
                case And(terms):
                    done[id(part)] = all_of(map(visit, terms))
                case Or(terms):
                    done[id(part)] = any_of(map(visit, terms))
                case _:
                    done[id(part)] = replace(part)
        return done[id(part)]

    return visit(condition)


def constant(value: bool) -> Condition:
    return ALWAYS if value else NEVER
