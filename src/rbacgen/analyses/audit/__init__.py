"""Replay audit logs and "forbidden" messages against a policy, and find what it lacks or never uses."""
