"""Runs the benchmark. See ../README.md."""
