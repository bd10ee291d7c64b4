"""The web pages of the person on call."""
