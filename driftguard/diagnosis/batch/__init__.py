"""The faults of a batch of independent images, found by what each would do to the reference."""
