"""The configuration file and its values."""
