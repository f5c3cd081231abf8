"""From the model to files: YAML, JSON, Helm and kustomize."""
