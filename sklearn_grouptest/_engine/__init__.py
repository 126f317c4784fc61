"""Labellings in, held-out predictions out."""
