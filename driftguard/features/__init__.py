"""From decoded images to scores."""
