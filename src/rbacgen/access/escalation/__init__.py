"""Who can act as whom, through steps that RBAC allows, in every setting at once."""

from rbacgen.access.escalation.chains import Chain, Held, Hop
from rbacgen.access.escalation.cuts import Cut, Seeker, best_cuts
from rbacgen.access.escalation.edges import Edge
from rbacgen.access.escalation.goals import ADMIN, Goal
from rbacgen.access.escalation.search import EscalationGraph, Reached, Reaching
from rbacgen.access.escalation.steps import ASSUMPTIONS, STEPS, Need, Step

__all__ = [
    "ADMIN",
    "ASSUMPTIONS",
    "STEPS",
    "Chain",
    "Cut",
    "Edge",
    "EscalationGraph",
    "Goal",
    "Held",
    "Hop",
    "Need",
    "Reached",
    "Reaching",
    "Seeker",
    "Step",
    "best_cuts",
]
