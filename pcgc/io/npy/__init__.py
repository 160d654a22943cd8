"""numpy's `.npy` and `.npz`, never with pickle."""
