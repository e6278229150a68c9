"""The recogniser as a scikit-learn estimator."""
