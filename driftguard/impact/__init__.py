"""What a change does to the user's model."""
