"""How tensors are stored: file formats and quantised blocks."""
