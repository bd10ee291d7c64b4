"""Scores, references, and the verdict on a batch."""
