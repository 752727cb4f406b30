"""Name the field of a paper from its title, and learn from feedback."""
