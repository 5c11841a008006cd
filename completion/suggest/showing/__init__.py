"""Owns how much of the text ahead is shown. Nothing here waits, or touches a file."""
