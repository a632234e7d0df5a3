"""Grow a tree from histograms, and give its leaves their values."""
