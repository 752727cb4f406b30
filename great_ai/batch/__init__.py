"""Running a wrapped function over many inputs, on every core or on a cluster."""
