"""Find rules that grant nothing, bindings that are broken, and grants of too much.

Each name is imported on first use, because `render` needs only one of them.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Finding", "Installer", "LintSettings", "dead_rules", "lint"]

if TYPE_CHECKING:
    from rbacgen.analyses.lint.checks.ineffective_rules import dead_rules
    from rbacgen.analyses.lint.config import LintSettings
    from rbacgen.analyses.lint.engine import lint
    from rbacgen.analyses.lint.finding import Finding
    from rbacgen.analyses.lint.installer import Installer
else:
    _MODULES = {
        "Finding": "finding",
        "Installer": "installer",
        "LintSettings": "config",
        "dead_rules": "checks.ineffective_rules",
        "lint": "engine",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
