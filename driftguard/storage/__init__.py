"""Files on a disk or at an fsspec URL, with credentials kept out of every message."""
