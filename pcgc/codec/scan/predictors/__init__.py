"""The methods by which a layer predicts its columns."""
