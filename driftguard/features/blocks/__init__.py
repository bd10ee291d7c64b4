"""Feature blocks. Their definitions belong to the stored format: a better one is a new version."""
