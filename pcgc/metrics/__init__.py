"""Distortion between two clouds."""
