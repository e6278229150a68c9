"""Acoustic models: from log-mel frames and a word graph to a decoding result."""
