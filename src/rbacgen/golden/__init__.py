"""Golden fixtures and expectations, under `rbacgen check` and under pytest."""
