"""Served calls, whatever protocol brought them: queues, batches, limits and cancellation."""
