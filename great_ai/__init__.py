"""Turn a typed function into a service that records every prediction and takes feedback."""

import lazy_loader

__version__ = "1.1.0"

# The public names are listed in __init__.pyi. Each loads on first use, so that a process which
# needs one of them, such as a worker of a parallel map, does not pay for the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
