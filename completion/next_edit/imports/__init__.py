"""The import of a name that the user has just used."""
