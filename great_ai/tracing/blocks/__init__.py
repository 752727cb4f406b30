"""What was worked out from labelled traces, kept in the store for as long as it is true."""
