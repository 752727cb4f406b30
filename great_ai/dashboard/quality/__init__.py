"""The cards of the Quality page."""
