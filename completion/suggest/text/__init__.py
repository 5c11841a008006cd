"""Owns the text ahead of the cursor: from the model, from memory and from precedents."""
