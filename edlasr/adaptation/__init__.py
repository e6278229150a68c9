"""Fitting the models, or the features, to the noise, the channel and the speaker."""
