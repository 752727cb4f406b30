"""What people say about predictions afterwards: labels that arrive late, and ratings."""
