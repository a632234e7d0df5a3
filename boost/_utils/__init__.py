"""What every part uses: array helpers, type names, limits, files and threads."""
