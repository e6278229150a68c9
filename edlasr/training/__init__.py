"""Maximum-likelihood, adaptive and discriminative training, and learning environments (EDL)."""
