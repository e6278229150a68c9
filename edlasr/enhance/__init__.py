"""Waveform to waveform: the MPE denoiser and the methods it is compared with."""
