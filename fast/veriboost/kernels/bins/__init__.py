"""From values to bin codes, laid out for building histograms."""
