"""From a file's bytes or an array to 8-bit pixels."""
