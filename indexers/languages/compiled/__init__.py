"""Statically typed, compiled languages."""
