"""Code suggestions, from a cursor to clean text. Start reading at `session.py`."""
