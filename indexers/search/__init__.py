"""From a question in plain words to the passages that answer it."""
