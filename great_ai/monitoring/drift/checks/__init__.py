"""The tests of each kind of feature. Each takes the values of both sides, less the missing ones."""
