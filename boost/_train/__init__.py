"""Training: parameters, bins, the boosting loop, validation and the automatic mode."""
