"""Model files: our own format, and other libraries'."""
