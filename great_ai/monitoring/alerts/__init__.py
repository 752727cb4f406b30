"""Checking a function's alerts, and remembering which of them fire."""
