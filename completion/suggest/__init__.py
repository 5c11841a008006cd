"""One suggestion, from a cursor to clean text."""
