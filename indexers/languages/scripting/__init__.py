"""Scripting languages and shells."""
