"""Teaches SmolLM2-135M to fill in the middle, so that benchmarks can use the text after the cursor.

The result is a measuring instrument, not a model for users.
"""
