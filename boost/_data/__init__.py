"""Read tables and per-row arguments into checked arrays."""
