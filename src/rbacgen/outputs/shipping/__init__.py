"""What `render` makes of a source: text, or a plan of files."""
