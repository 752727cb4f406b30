"""From an ontology to a trained recogniser."""
