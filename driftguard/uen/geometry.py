"""The sizes that the network works on, for modules that must not load torch."""

VIEW = 32
PATCH = 16
