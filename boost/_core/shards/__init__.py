"""Own the training rows, and give out only their nodes' histograms."""
