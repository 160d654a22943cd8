"""The container of each format version, and the arithmetic coders."""
