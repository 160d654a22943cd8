"""LAS and LAZ. lazrs compresses; the header is kept as bytes, since laspy rewrites it."""
