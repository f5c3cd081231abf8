"""Objects moved, renamed or confined to namespaces before they are rendered."""
