"""Sliding windows, and inference on predictions made on them."""
