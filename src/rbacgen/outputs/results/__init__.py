"""Results as text, tables, Markdown, SARIF and CSV: the one place that escapes or colours."""
