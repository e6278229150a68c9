"""Maximum-likelihood, adaptive and discriminative training."""
