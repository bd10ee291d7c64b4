"""Content models by name: loading one, its own preprocessing, and its features."""
