"""Quality without labels: how often answers that are this confident have been right before."""
