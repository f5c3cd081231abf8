"""Move a source's controllers to another namespace, and put a prefix before its names."""

from rbacgen.render.relocate.placement import Placement
from rbacgen.render.relocate.relocation import Relocation, relocate

__all__ = ["Placement", "Relocation", "relocate"]
