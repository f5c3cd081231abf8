"""Python names for variables and modules, made from any text."""

from __future__ import annotations

import builtins
import hashlib
import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence

from rbacgen import groups, public

# Short enough that `name = ClusterRoleBinding(` fits on a line, with any suffix.
_LONGEST = 56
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


def common_words(names: Sequence[list[str]]) -> list[str]:
    """The words that all the names have, in the order of the first."""
    return [word for word in names[0] if all(word in other for other in names)]


class Scope:
    """Hands out names that differ from each other, and from all that Python and rbacgen define."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_RESERVED, *taken}

    def claim(self, *titles: Sequence[str], noun: str, upper: bool = False) -> str:
        """The first title that is free, or else with the noun, or as a last resort with some letters."""
        names = [_spelt(title, noun) for title in titles]
        names += [name if noun in name.split("_") else f"{name}_{noun}" for name in names]
        while not (name := next((n for n in names if (n.upper() if upper else n) not in self._taken), "")):
            digest = hashlib.sha256(f"{names[-1]}{len(self._taken)}".encode()).digest()
            names.append(names[0] + "_" + "".join(chr(ord("a") + each % 26) for each in digest[:4]))
        self._taken.add(name := name.upper() if upper else name)
        return name


def _spelt(title: Sequence[str], noun: str) -> str:
    while len(title) > 1 and len("_".join(title)) > _LONGEST:
        title = title[1:]
    stem = "_".join(title)[:_LONGEST]
    return stem if stem[:1].isalpha() else f"{noun}_{stem}".rstrip("_")
