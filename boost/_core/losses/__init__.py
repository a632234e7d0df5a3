"""The parts of losses and metrics that are too slow in NumPy."""
