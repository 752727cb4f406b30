"""What the stored traces say about a function: its traffic, quality and drift."""
