"""The embedded traces, files and models as one archive, and back."""
