"""Turn a typed function into a service that records every prediction and takes feedback."""

__version__ = "1.0.0"
