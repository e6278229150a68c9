"""Packed Gaussian mixtures: their scores, statistics and estimation."""
