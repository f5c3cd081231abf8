"""From manifests to the model: files, folders, git and clusters."""
