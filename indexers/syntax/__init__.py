"""The one layer that knows syntax: literals and brackets, embedded languages, and bindings."""
