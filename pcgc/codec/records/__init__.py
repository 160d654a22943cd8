"""The record coder: scans in their order, with every field."""
