"""A few days of one simulated camera, replayed through the flow."""
