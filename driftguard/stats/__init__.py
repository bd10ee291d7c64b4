"""Two-sample tests and their calibration: matrices in, figures out."""
