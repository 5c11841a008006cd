"""Which files may be read, and how their bytes become text."""
