"""Whose request takes the next pass of the model."""
