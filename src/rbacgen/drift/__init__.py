"""How a cluster, or its dump, departs from what is declared, and the commands that would mend it."""

from rbacgen.drift.comparison import Drift, find_drift
from rbacgen.drift.remedies import remedies
from rbacgen.drift.sides import Sides, load_sides

__all__ = ["Drift", "Sides", "find_drift", "load_sides", "remedies"]
