"""PLY. numpy reads and writes the vertices, in binary and in text; the other elements are kept as they are."""
