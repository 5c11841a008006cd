"""From a cursor and an index to the snippets that fit a budget."""
