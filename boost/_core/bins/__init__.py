"""Read the input columns where they lie, and turn their values into bins."""
