"""Word models: their training, scoring and search."""
