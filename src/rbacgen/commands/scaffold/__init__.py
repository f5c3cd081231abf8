"""Start a project."""

from rbacgen.commands.scaffold.project import Scaffolding, start_project

__all__ = ["Scaffolding", "start_project"]
