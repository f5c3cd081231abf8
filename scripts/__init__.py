"""Commands for maintainers, and the real Kubernetes programs that the conformance tests run."""
