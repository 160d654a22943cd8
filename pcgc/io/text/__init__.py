"""Rows of numbers in text, for every format that has them."""
