"""Taking each of a source's images exactly once."""
