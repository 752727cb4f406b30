"""The networks that score phrases against concepts."""
