"""What a column holds, and how its values become numbers."""
