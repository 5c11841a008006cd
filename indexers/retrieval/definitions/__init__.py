"""Finds, ranks and writes out the definitions that the cursor's line may use."""
