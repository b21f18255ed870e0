"""Parameters, dialects, thresholds and errors: what every other layer is told."""
