"""Waveform to waveform: the MPE denoiser, its noise models, and the methods it is compared with."""
