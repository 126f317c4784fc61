"""Leakage and window audits."""
