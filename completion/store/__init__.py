"""What users keep: tokens, usage events and what is known of models. Each is versioned."""
