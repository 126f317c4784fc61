"""The tests and the estimates."""
