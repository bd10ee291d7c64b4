"""Verdicts for Evidently and Prometheus."""
