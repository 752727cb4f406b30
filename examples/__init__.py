"""Programs that use GreatAI through its public names only."""
