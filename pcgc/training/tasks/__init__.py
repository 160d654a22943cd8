"""Training the classifiers and the detector."""
