"""Naming what changed."""
