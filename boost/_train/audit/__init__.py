"""Look at the training rows for what would fool validation: copies, an entity's repeated rows, and leaks."""
