"""Running a graph, with its KV cache bound as each provider allows."""
