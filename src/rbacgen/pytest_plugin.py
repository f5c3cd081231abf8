"""The pytest plugin. It loads nothing else until a test module holds a `PolicyTests`."""

from __future__ import annotations
