"""How a cluster, or its dump, departs from what is declared, and the commands that would mend it."""

from rbacgen.analyses.drift.comparison import Drift, find_drift
from rbacgen.analyses.drift.loading import Sides, load_sides
from rbacgen.analyses.drift.remedies import remedies

__all__ = ["Drift", "Sides", "find_drift", "load_sides", "remedies"]
