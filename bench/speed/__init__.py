"""Midline beside llama-server: `python -m bench.speed --help`."""
