"""What a monitor would have said of footage that is already there."""
