"""Rules that are spelt out from the catalogue, from CRDs, or from a role that exists already."""

from rbacgen.sources.derive.rules import everything, rules_of

__all__ = ["everything", "rules_of"]
