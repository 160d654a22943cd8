"""The encoder's decisions: what is kept, on which grid, by which coder, and at which rate."""
