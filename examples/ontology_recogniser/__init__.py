"""Find ontology concepts in scientific and clinical text, having trained on OBO files alone."""
