"""Plumbing that knows nothing of RBAC."""
