"""What a user logs beside an image: its id, a model's outputs, a label and metadata."""
