"""The recipes: their settings, their stages, and knowing which stages are stale."""
