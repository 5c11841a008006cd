"""Pure functions from a cursor and its context to a prompt."""
