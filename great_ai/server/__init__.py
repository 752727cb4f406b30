"""The HTTP service: an ASGI entry in front of the Flask API, and the processes that run it."""
