"""Names that are written as strings, such as routes, translation keys and settings."""
