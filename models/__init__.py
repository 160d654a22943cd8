"""The shipped models: weights, recipes and cards."""
