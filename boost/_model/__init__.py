"""The parts of a fitted model, and what can be computed from them."""
