"""Encode and decode from file to file, and from folder to folder."""
