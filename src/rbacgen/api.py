"""The Python API for asking questions. The names for declaring a policy are in `rbacgen` itself."""

from rbacgen.access.authorizer import Authorizer, Decision, Grant, Identity
from rbacgen.access.diff import Difference
from rbacgen.access.holdings import holdings
from rbacgen.access.near_misses import near_misses
from rbacgen.access.questions import interpret
from rbacgen.compare import compare
from rbacgen.errors import RbacgenError
from rbacgen.golden.suite import Suite
from rbacgen.model.matching import Permission, Request
from rbacgen.model.objects import Key, Rbac
from rbacgen.render.yaml_text import yaml_documents
from rbacgen.sources import Options, Source, View, load, view

__all__ = [
    "Authorizer",
    "Decision",
    "Difference",
    "Grant",
    "Identity",
    "Key",
    "Options",
    "Permission",
    "Rbac",
    "RbacgenError",
    "Request",
    "Source",
    "Suite",
    "View",
    "compare",
    "holdings",
    "interpret",
    "load",
    "near_misses",
    "view",
    "yaml_documents",
]
