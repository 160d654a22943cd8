"""The `pcgc` command: one module for each verb."""
