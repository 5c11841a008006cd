"""Measuring suggestions against code whose right answer is known."""
