"""From OBO files to one graph of concepts."""
