"""Dividing images into windows, and judging one after another."""
