"""Python names for variables and modules, made from any text."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence

from rbacgen import groups, public

# Short enough that `name = ClusterRoleBinding(` fits on a line, with any suffix.
_LONGEST = 40
_MANY = 6
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+")
_RESERVED = frozenset(
    [
        *keyword.kwlist,
        *keyword.softkwlist,
        # Without what `site` adds in some interpreters only, which is spelt out below.
        *(name for name in dir(builtins) if not name.startswith("_")),
        *("copyright", "credits", "exit", "help", "license", "quit"),
        *public.__all__,
        *(name for name in dir(groups) if name.isupper()),
        *("ALL", "I", "O", "l", "common", "gates", "partial", "policy"),
    ]
)
# pytest would load the first, and Windows cannot hold a file named like the others.
UNFIT_FOR_FILES = (
    "conftest",
    "aux",
    "con",
    "nul",
    "prn",
    *(f"{d}{n}" for d in ("com", "lpt") for n in range(10)),
)


def words(text: str) -> list[str]:
    """`system:kubeProxy` gives system, kube, proxy. Accents are dropped, and other scripts left out."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return [word.lower() for word in _WORD.findall(letters)]


def common_start(names: Sequence[list[str]]) -> list[str]:
    """The first words that most of many names share, such as the project's: they tell nothing apart."""
    start: list[str] = []
    while len(names) >= _MANY:
        following = [
            name[len(start)] for name in names if name[: len(start)] == start and name[len(start) + 1 :]
        ]
        # A word that more than half of them have is the median.
        word = sorted(following)[len(following) // 2] if following else ""
        if following.count(word) <= max(len(names) // 2, 1):
            break
        start.append(word)
    return start


class Scope:
    """Hands out names that differ from each other, and from all that Python and rbacgen define."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_RESERVED, *taken}
        self._last_number: dict[str, int] = {}

    def claim(self, parts: Sequence[str], noun: str, upper: bool = False) -> str:
        """The words as a name. The noun, and then a number, are added if it takes that."""
        while len(parts) > 1 and len("_".join(parts)) > _LONGEST:
            parts = parts[1:]
        stem = "_".join(parts)[:_LONGEST]
        if not stem[:1].isalpha():
            stem = f"{noun}_{stem}".rstrip("_")
        longer = stem if noun in stem.split("_") else f"{stem}_{noun}"
        if upper:
            stem, longer = stem.upper(), longer.upper()
        name = longer if stem in self._taken else stem
        while name in self._taken:
            self._last_number[longer] = self._last_number.get(longer, 1) + 1
            name = f"{longer}_{self._last_number[longer]}"
        self._taken.add(name)
        return name
