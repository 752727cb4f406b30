"""Checks that a service loses nothing and never hangs, while it is killed and its disk fills."""
