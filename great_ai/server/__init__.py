"""Serving: the HTTP API, the processes that run it, and the loading of apps."""
