"""The HTML report: the commands' answers as tables, and a page that looks them up."""
