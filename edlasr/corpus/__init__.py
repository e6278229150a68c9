"""Recordings and their labels: reading, importing, splitting, corrupting and synthesising them."""
