"""Permutations and resamples, as indices."""
