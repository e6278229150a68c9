"""Waveform to log-mel energies to 39 MFCCs."""
