"""Split search over histograms, for hist and approx."""
