"""The requests that Go code makes of the API server, and whether its account may make them."""
