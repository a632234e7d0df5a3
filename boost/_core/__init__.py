"""The compiled engine: binning, histograms, split finding, Newton leaves and prediction."""
