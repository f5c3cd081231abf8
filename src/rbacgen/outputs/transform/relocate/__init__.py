"""Move a source's controllers to another namespace, and put a prefix before its names."""

from rbacgen.outputs.transform.relocate.placement import Placement
from rbacgen.outputs.transform.relocate.relocation import (
    Relocatable,
    Relocation,
    relocate,
    setting_of,
    with_conditions,
)

__all__ = ["Placement", "Relocatable", "Relocation", "relocate", "setting_of", "with_conditions"]
