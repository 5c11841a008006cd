"""What users keep: tokens and usage events. Each file is versioned, and migrated when opened."""
