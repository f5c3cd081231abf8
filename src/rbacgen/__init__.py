"""Kubernetes RBAC as code.

Each name is imported on first use, so that a command, and the pytest plugin, pay only for what they need.
"""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rbacgen.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from rbacgen import groups` asks here first, and must be left to find the module.
        if name == "__all__" or not (name.startswith("_") or find_spec(f"{__name__}.{name}")):
            public = import_module("rbacgen.public")
            if hasattr(public, name):
                return getattr(public, name)
        raise AttributeError(f"module 'rbacgen' has no attribute {name!r}")
