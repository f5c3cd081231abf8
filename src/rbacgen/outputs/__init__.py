"""What is made of the model and of results: manifests, charts, Python, text and the HTML report."""
