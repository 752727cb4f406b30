"""From a text to its concepts, with the dictionary and a network together."""
