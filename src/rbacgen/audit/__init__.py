"""Replay audit logs and "forbidden" messages against a policy, and find what it lacks or never uses."""

from rbacgen.audit.findings import Findings, Missing, Unexplained, Unused
from rbacgen.audit.run import audit

__all__ = ["Findings", "Missing", "Unexplained", "Unused", "audit"]
