"""Noise-robust isolated-word recognition."""
