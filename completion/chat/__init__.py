"""Conversations with the chat model."""
