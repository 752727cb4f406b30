"""Counts of calls by minute, hour and day, which answer any period and outlast the traces."""
