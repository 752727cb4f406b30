"""Wrapped functions: their signatures, the cache, and the one path that every call takes."""
