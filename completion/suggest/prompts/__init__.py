"""Owns held prompts: choosing their text and context, warming them, and rendering them."""
