"""The recipes: their settings, stages and staleness."""
