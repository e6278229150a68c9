"""The recipes: their settings, reading their scripts, and running the jobs that those queue."""
