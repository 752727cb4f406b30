"""Messages to the owner's webhook: queued in the store, then sent in order by one process."""
