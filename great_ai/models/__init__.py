"""Models: saving them, loading them, and moving their aliases."""
