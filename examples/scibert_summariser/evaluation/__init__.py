"""How good and how fast the classifier is, beside simpler methods."""
