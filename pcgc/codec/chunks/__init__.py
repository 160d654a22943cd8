"""Chunks: frames of records, in an order, through the scan coder."""
