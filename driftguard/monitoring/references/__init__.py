"""The references that a monitor uses."""
