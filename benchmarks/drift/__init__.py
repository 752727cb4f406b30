"""How often drift detection raises a false alarm, what it catches, and how long it takes."""
