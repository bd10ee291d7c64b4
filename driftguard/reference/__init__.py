"""The reference, its file, and the verdict on a batch."""
