"""Read a live cluster through the user's kubectl. Every request is a GET."""

from rbacgen.sources.cluster.contents import Cluster, fetch

__all__ = ["Cluster", "fetch"]
