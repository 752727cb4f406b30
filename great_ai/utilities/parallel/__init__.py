"""The parallel maps: one scheduler above three kinds of workers."""
