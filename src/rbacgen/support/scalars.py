"""What an unquoted YAML word means to kubectl, whose rules are neither YAML 1.1's nor 1.2's."""

from __future__ import annotations

import math
import re

Scalar = str | bool | int | float | None


def _spellings(*words: str) -> list[str]:
    return [spelt for word in words for spelt in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y", "yes", "on", "true"), True),
    **dict.fromkeys(_spellings("n", "no", "off", "false"), False),
    **dict.fromkeys(_spellings("", "~", "null"), None),
    **dict.fromkeys(_spellings(".inf", "+.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_PREFIXED_INTEGER = re.compile(r"[-+]?0([xX][0-9a-fA-F]{1,64}|[oO][0-7]{1,64}|[bB][01]{1,64})")
_OCTAL = re.compile(r"[-+]?0[0-7]{1,21}")
_DECIMAL = re.compile(r"[-+]?[0-9]{1,19}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def unquoted_value(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _PREFIXED_INTEGER.fullmatch(digits):
        return int(digits, 0) if -(2**63) <= int(digits, 0) < 2**64 else text
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _DECIMAL.fullmatch(digits):
        return int(digits)
    # A number that overflows stays text, as a commit hash such as 12e45678 does.
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text
