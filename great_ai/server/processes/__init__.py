"""The processes of `great-ai serve`: a supervisor that holds the port, and its workers."""
