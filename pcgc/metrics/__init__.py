"""Distortion between two clouds, and the difference between two rate-distortion curves."""
