"""Where RBAC comes from: Python, manifests, charts, markers, git or a cluster. Each gives the one model."""
