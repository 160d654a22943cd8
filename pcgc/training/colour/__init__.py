"""Training the lossy colour model."""
