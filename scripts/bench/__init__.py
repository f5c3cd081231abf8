"""Run rbacgen beside its peers: `make bench`."""
