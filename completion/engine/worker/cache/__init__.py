"""Which prompts the KV cache holds."""
