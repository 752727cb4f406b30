"""Cleaning text, splitting it, and naming its language."""
