"""Traces: what they hold, how they are queried, and where they are kept."""
