"""Benchmarks. Each runs as `python -m benchmarks.NAME DATA`; see docs/benchmarks.md."""
