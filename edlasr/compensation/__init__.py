"""VTS in the feature and model domains, and estimating an utterance's noise and channel, and a speaker."""
