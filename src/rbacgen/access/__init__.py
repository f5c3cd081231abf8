"""Who can do what: the authorizer, and the questions, differences and proofs that stand on it."""
