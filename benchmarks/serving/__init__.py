"""Compares `great-ai serve`, recording every prediction, with servers that record nothing.

The peers' interpreters import this package, so this file imports nothing.
"""
