"""Python source, laid out as a formatter would leave it."""
