"""Labelling a random sample of calls: which labels there are, and what the page asks for."""
