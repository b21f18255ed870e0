"""Parameters, dialects and errors: what every other layer is told."""
