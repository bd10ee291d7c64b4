"""Late labels, and the images most worth labelling."""
