"""Expectations, decided for every release and gate combination."""

from rbacgen.analyses.proofs.configured import configured_expectations
from rbacgen.analyses.proofs.prover import Prover
from rbacgen.analyses.proofs.verdict import Verdict

__all__ = ["Prover", "Verdict", "configured_expectations"]
