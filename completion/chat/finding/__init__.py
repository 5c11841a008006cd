"""Finding what a question is about in the repository."""
