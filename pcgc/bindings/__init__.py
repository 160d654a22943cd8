"""The decoder of scans for C and JavaScript. docs/bindings.md is its manual."""
