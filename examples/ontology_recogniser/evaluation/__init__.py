"""How good and how fast the recogniser is."""
