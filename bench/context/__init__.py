"""Benchmarks of repository context."""
