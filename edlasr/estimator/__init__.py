"""Training from start to end, and the recogniser as a scikit-learn estimator."""
