"""Earmark beside its baselines. Run `python -m benchmarks --help`; docs/speed.md has the method."""
