"""What became of one expectation."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from rbacgen.access.escalation import Chain, Cut
from rbacgen.errors import Diagnostic, short_path
from rbacgen.model.objects import Key
from rbacgen.model.settings import format_feature_gates
from rbacgen.model.space import Confirmation, Witness
from rbacgen.sources.declare.expectations import Expectation


class Verdict(NamedTuple):
    expectation: Expectation
    failure: str = ""
    """Why it fails or is undecided. Empty if it holds."""
    witness: Witness | None = None
    """A smallest setting that breaks it."""
    code: str = ""
    """`refuted`, `undecided`, `misspelt`, `no-objects`, `no-such-role`, or another of expectation.json."""
    subjects: tuple[Key, ...] = ()
    """All who break it in that setting."""
    chains: tuple[Chain, ...] = ()
    """A shortest one for each cause."""
    exhaustive: bool = True
    """False if a part of a chart was not worked out."""
    applies: bool = True
    """False if it is only about gates or releases that this source lacks."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The doubts and the accepted steps that bear on it, and remarks on how it is written."""
    assumptions: tuple[str, ...] = ()
    """What it takes for granted about the cluster and the source."""
    cuts: tuple[Cut, ...] = ()
    """What to take away first, in that setting."""
    source: str = ""
    """The cluster or install that it is about, where several were checked."""
    confirmation: Confirmation | None = None
    """Of a chart: the witness as values, and what Helm made of them."""
    supplied: tuple[str, ...] = ()
    """The values that a chart passes through. It is about them as they are configured."""

    @property
    def doubts(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.is_doubt and not each.accepted]

    @property
    def verdict(self) -> Literal["holds", "fails", "undecided"]:
        return "holds" if self.holds else "undecided" if self.code == "undecided" else "fails"

    @property
    def holds(self) -> bool:
        return not self.failure

    def as_json(self) -> dict[str, Any]:
        origin, witness = self.expectation.origin, self.witness
        return {
            "expectation": str(self.expectation),
            "holds": self.holds,
            "verdict": self.verdict,
            "assumptions": list(self.assumptions),
            "accepted": [each.as_json() for each in self.diagnostics if each.accepted],
            "detail": self.failure,
            "release": str(witness.release) if witness and witness.release else None,
            "featureGates": format_feature_gates(witness.gates) if witness else None,
            "file": short_path(origin.file),
            "line": origin.line,
            "because": origin.reason or None,
            "code": self.code or None,
            "values": self.confirmation and self.confirmation.values,
            "helmFlags": self.confirmation and list(self.confirmation.helm_flags),
            "supplied": list(self.supplied),
            "exhaustive": self.exhaustive,
            "applies": self.applies,
            "subjects": list(map(str, self.subjects)),
            "chains": [chain.as_json() for chain in self.chains],
            "cuts": [cut.as_json() for cut in self.cuts],
            "source": self.source or None,
            "doubts": [doubt.as_json() for doubt in self.doubts],
        }
