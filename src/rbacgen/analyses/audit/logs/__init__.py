"""Read logs: audit events as servers and clouds write them, tables of requests, and refusals in text."""
