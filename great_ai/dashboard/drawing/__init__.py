"""Stored values as something to look at, chosen by their JSON shape."""
