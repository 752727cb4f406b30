"""Erasing a subject: finding its traces, deleting them for good, and telling other processes."""
