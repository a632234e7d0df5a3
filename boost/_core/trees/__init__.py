"""Grow a tree from a shard's sums, and give its leaves their values."""
