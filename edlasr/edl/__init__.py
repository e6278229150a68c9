"""Environmental discrimination learning: the environment θ, MCE and GPD, the two objectives, and cross-validation."""
