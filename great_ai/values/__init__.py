"""What happens to arguments and outputs: copying, comparing, storing and sending them."""
