"""Scoring a function on stored ground truth, and comparing model versions."""
