"""The sentence classifier: how it is trained, stored and run."""
