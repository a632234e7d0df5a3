"""Store the binned rows, track which node each is in, and sum their histograms."""
