"""Live quality: every labelled call of a period, scored against its feedback."""
