"""What is worked out from the model: fixtures, proofs, lint, diffs, drift and audits."""
