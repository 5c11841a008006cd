"""Context in applications that are built on a framework."""
