"""Move a source's controllers to another namespace, and put a prefix before its names."""

from rbacgen.render.relocate.placement import Placement, PrefixLimit, Refusal
from rbacgen.render.relocate.relocation import Relocation, controller_accounts, relocate

__all__ = ["Placement", "PrefixLimit", "Refusal", "Relocation", "controller_accounts", "relocate"]
