"""The API that a policy is written with. Each declaration checks itself on the line that makes it."""
