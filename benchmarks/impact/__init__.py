"""How well accuracy is estimated without labels: docs/accuracy.md."""
