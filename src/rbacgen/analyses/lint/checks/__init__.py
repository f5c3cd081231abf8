"""The checks. Importing a module adds its checks to their families."""
