"""The one immutable model of RBAC objects, and the one matcher over it."""
