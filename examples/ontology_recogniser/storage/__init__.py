"""How a trained recogniser is saved and loaded."""
