"""The stored index of one folder, and the work that keeps it fresh."""
