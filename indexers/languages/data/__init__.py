"""Languages for data, configuration and prose."""
