"""Loading the file or notebook that a command names."""
