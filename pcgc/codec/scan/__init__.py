"""The scan coder: records in their order, bit for bit. docs/format-scans.md defines what it writes."""
