"""The HTTP API: an ASGI entry in front of Flask, both driven by one table of routes."""
