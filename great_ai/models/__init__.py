"""Models: choosing their versions, loading them, and following their aliases."""
