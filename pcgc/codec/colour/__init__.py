"""Lossy colour."""
