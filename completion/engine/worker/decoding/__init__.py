"""Choosing the tokens of one request."""
