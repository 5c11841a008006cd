"""From the code that a model wrote to a change of the open file."""
