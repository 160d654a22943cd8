"""Probability models. Each function serves both ends: it gets the values when writing, and returns them either way."""
