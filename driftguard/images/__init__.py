"""Finding images wherever they are kept, and decoding them."""
