"""Entropy coders: rANS for scans, and range coding for surfaces."""
