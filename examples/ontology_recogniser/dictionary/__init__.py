"""Finding concepts by their names, with no network."""
