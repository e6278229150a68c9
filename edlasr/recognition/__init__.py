"""The recogniser: its model and file, training, decoding, alignment, and long and live audio."""
