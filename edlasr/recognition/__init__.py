"""The recogniser: training, adapting, decoding, long and live audio, and the scikit-learn estimator."""
